// The buttons that record the parameter `camera_path`, a key at a time.
import { count, find, update } from "./dom.js";
import { isPaused } from "./scene.js";

const SECONDS_BETWEEN_KEYS = 2;

export class CameraKeys {
  #model;
  #viewer;
  #change;

  /**
   * @param {import("./model.js").Model} model
   * @param {import("./viewer.js").Viewer} viewer
   * @param {(changes: import("./daemon.js").Params) => void} change
   */
  constructor(model, viewer, change) {
    this.#model = model;
    this.#viewer = viewer;
    this.#change = change;
    find("add-key").onclick = () => this.#add();
    find("clear-keys").onclick = () => change({ camera_path: undefined, time: undefined });
  }

  /** @returns {{time: number}[]} */
  get #keys() {
    const keys = this.#model.scene.params.camera_path;
    return Array.isArray(keys) ? keys.filter((key) => Number.isFinite(key?.time)) : [];
  }

  /** It goes where the clock is paused, unless a key is there already, and else after the last. */
  #add() {
    const [keys, { scene }, { pose, camera }] = [this.#keys, this.#model, this.#viewer];
    if (!pose) return;
    const paused = isPaused(scene) ? Math.max(scene.params.time, 0) : undefined;
    const next = keys.length ? Math.max(...keys.map(({ time }) => time)) + SECONDS_BETWEEN_KEYS : 0;
    const time = paused === undefined || keys.some((key) => Math.abs(key.time - paused) < 1e-3) ? next : paused;
    const path = [...keys, { time, ...pose, fov: camera.fov }].sort((a, b) => a.time - b.time);
    this.#viewer.leavePath(time);
    this.#change({ camera_path: path, time, ...pose });
    find("stage").focus();
  }

  render() {
    const { length } = this.#keys;
    update(find("add-key"), { disabled: !this.#viewer.info });
    update(find("clear-keys"), { hidden: !length, textContent: `Clear ${count(length, "key")}` });
  }
}
