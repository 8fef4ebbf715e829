// The clock's controls: play, pause, and a slider that moves by whole frames.
import { find, update } from "./dom.js";
import { countFrames } from "./export_plan.js";
import { isPaused, valueOf } from "./scene.js";

const ENDLESS_SECONDS = 10; // The timeline of an animation with no end grows by this much at a time.
const REST_SECONDS = 0.5; // Before an animation that does not loop starts again.

export class Timeline {
  #slider = find("scrub", HTMLInputElement);
  /** @type {Map<string, number>} By kind: the latest time seen. */ #farthest = new Map();
  #model;
  #viewer;
  #seek;

  /**
   * @param {import("./model.js").Model} model
   * @param {import("./viewer.js").Viewer} viewer
   * @param {(time: number | undefined, gesture?: string) => void} seek Pauses at a time; undefined plays.
   */
  constructor(model, viewer, seek) {
    this.#model = model;
    this.#viewer = viewer;
    this.#seek = seek;
    find("play").onclick = () => (isPaused(model.scene) ? seek(undefined) : this.pause());
    this.#slider.oninput = () => seek(this.#timeOfFrame(this.#slider.valueAsNumber), "scrub");
  }

  get #fps() {
    return this.#viewer.info?.params.fps ?? valueOf(this.#model.kind, {}, "fps");
  }

  get #duration() {
    const { info } = this.#viewer;
    return Math.max(info?.duration ?? 0, info?.camera_motion?.end ?? 0);
  }

  /** @param {number} frame */
  #timeOfFrame(frame) {
    return Math.min(Number((frame / this.#fps).toFixed(6)), this.#duration || Infinity);
  }

  /** Where the clock is paused, or would be. */
  get moment() {
    return this.#model.scene.params.time ?? this.#timeOfFrame(Math.round(this.#model.time * this.#fps));
  }

  pause() {
    if (!isPaused(this.#model.scene)) this.#seek(this.moment);
  }

  render() {
    const [model, duration, fps, moves] = [this.#model, this.#duration, this.#fps, this.#viewer.moves];
    const paused = isPaused(model.scene);
    const rest = (model.scene.params.loop ?? "once") === "once" ? REST_SECONDS : 0;
    if (duration && !paused && model.time > duration + rest) model.rewind();

    const time = moves ? this.moment : 0;
    const farthest = Math.max(this.#farthest.get(model.kind.name) ?? ENDLESS_SECONDS, duration ? 0 : time);
    this.#farthest.set(model.kind.name, farthest);
    const frames = countFrames(duration || ENDLESS_SECONDS * Math.ceil(farthest / ENDLESS_SECONDS - 1e-2), fps);
    const frame = duration && time >= duration - 1e-6 ? frames - 1 : Math.max(Math.round(time * fps), 0);
    const seconds = `${time.toFixed(2)} s`;
    if (!this.#slider.matches(":active")) update(this.#slider, { max: String(frames - 1), value: String(frame) });
    update(this.#slider, { disabled: !moves, ariaValueText: seconds });
    update(find("play"), { disabled: !moves, textContent: paused || !moves ? "Play" : "Pause" });
    update(find("time"), { textContent: moves ? seconds : "Still" });
    update(find("frame"), { textContent: duration ? `${frame + 1} / ${frames}` : "" });
  }
}
