// The live view: one stream, shown through one camera, as meshes or as pictures.
import { Camera } from "./camera.js";
import { find, update } from "./dom.js";
import { Painter } from "./painter.js";
import { PAYLOAD, Stream } from "./stream.js";
import { length, subtract } from "./vector.js";

/**
 * @typedef {import("./daemon.js").Params} Params
 * @typedef {import("./stream.js").Scene} Scene
 * @typedef {object} Listener
 * @property {(scene: Scene) => void} scene The daemon has accepted the parameters.
 * @property {(problem: Error) => void} problem
 * @property {(camera: Camera) => void} moved
 * @property {() => void} frame
 */

const FLYING_DISTANCE = 2048; // Cells.
const LARGEST_PIXEL_RATIO = 2;

export class Viewer {
  #stage = find("stage");
  #meshes = find("meshes", HTMLCanvasElement);
  #picture = find("picture", HTMLCanvasElement);
  #gl = this.#meshes.getContext("webgl2");
  /** @type {Painter | null} */ #painter = null;
  /** @type {Scene | null} */ #scene = null;
  /** @type {import("./stream.js").Subscription | null} */ #wanted = null;
  #drawn = ""; // What the canvas last showed; anything else calls for a new frame.
  #commits = 0;
  #picturesHeard = 0;
  #picturesShown = 0;
  #viewSent = "";
  #listener;

  /** @param {Listener} listener */
  constructor(listener) {
    this.#listener = listener;
    this.camera = new Camera(this.#stage, () => listener.moved(this.camera));
    this.stream = new Stream({
      scene: (scene, fresh) => this.#adopt(scene, fresh),
      commit: (drop, staged) => this.#commit(drop, staged),
      problem: (problem) => listener.problem(problem),
    });
    if (this.#gl) this.#painter = new Painter(this.#gl, (failure) => failure && listener.problem(failure));
    this.#meshes.addEventListener("webglcontextlost", (event) => event.preventDefault());
    this.#meshes.addEventListener("webglcontextrestored", () => location.reload());
    new ResizeObserver(() => this.#subscribe()).observe(this.#stage);
    this.#animate(performance.now());
  }

  get drawsMeshes() {
    return this.#painter !== null;
  }

  /** @type {(kind: import("./daemon.js").Kind, as: string, flies: boolean, params: Params) => void} */
  show(kind, as, flies, params) {
    if (kind.name !== this.#wanted?.shape.kind) {
      this.#scene = null;
      this.#meshes.hidden = this.#picture.hidden = true;
      find("count").textContent = "";
    }
    const chunked = kind.endless && as === "mesh";
    const reach = chunked && flies ? { view_distance: FLYING_DISTANCE, lod: true } : {};
    this.camera.flies = flies;
    this.#wanted = { shape: { kind: kind.name, as, window: chunked ? 64 : 2, ...reach }, params };
    this.#subscribe();
  }

  get #size() {
    return { width: Math.max(this.#stage.clientWidth, 1), height: Math.max(this.#stage.clientHeight, 1) };
  }

  // The stage's size takes the place of the picture's, so that the daemon frames the scene for it.
  #subscribe() {
    if (!this.#wanted) return;
    this.stream.want({ shape: this.#wanted.shape, params: { ...this.#wanted.params, ...this.#size } });
  }

  /** @type {(scene: Scene, fresh: boolean) => void} */
  #adopt(scene, fresh) {
    if (fresh) {
      this.#painter?.drop();
      this.#viewSent = "";
    }
    // The daemon frames a volume's surface anew at each level, which would make the view lurch under the slider.
    const held =
      !fresh &&
      scene.params.surface_level !== this.#scene?.params.surface_level &&
      String(scene.bounds) === String(this.#scene?.bounds);
    if (!held) Object.assign(this.camera, scene.camera);
    this.#scene = scene;
    this.#commits++;
    this.#listener.scene(scene);
  }

  /** @type {(drop: string[], staged: import("./stream.js").Binary[]) => Promise<void>} */
  async #commit(drop, staged) {
    this.#painter?.drop(drop);
    const jpeg = staged.find((binary) => binary.payload === PAYLOAD.picture);
    if (jpeg) {
      const number = ++this.#picturesHeard;
      const bitmap = await createImageBitmap(new Blob([jpeg.bytes], { type: "image/jpeg" }));
      if (number < this.#picturesShown) return; // A newer one was decoded sooner.
      this.#picturesShown = number;
      this.#picture.getContext("bitmaprenderer")?.transferFromImageBitmap(bitmap);
    } else {
      for (const binary of staged) this.#painter?.show(binary);
    }
    if (this.#scene && staged.length) [this.#meshes.hidden, this.#picture.hidden] = [!!jpeg, !jpeg];
    if (drop.length || staged.length) this.#commits++;
    const triangles = this.#picture.hidden ? this.#painter?.triangles : undefined;
    find("count").textContent = triangles === undefined ? "" : `${triangles.toLocaleString("en")} triangles`;
  }

  /** @param {number} before */
  #animate(before) {
    requestAnimationFrame((now) => {
      this.#animate(now);
      this.camera.step(Math.min(now - before, 100) / 1000);
      const current = this.#scene && this.#present(this.#scene);
      const settled = this.stream.settled && this.#picturesShown === this.#picturesHeard;
      update(this.#stage, { ariaBusy: String(!(current && settled)) });
      this.#listener.frame();
    });
  }

  /**
   * Returns whether the stage is up to date.
   * @param {Scene} scene
   */
  #present(scene) {
    const { eye, target, up, fov } = this.camera;
    const view = { type: "view", eye, target, up, fov, ...this.#size };
    if (JSON.stringify(view) !== this.#viewSent) this.stream.tell(view);
    this.#viewSent = JSON.stringify(view);

    const offset = this.stream.offset;
    const state = [this.#viewSent, offset, this.#commits].join();
    if (state === this.#drawn || this.#meshes.hidden) return true;
    const ratio = Math.min(devicePixelRatio, LARGEST_PIXEL_RATIO);
    const [width, height] = [Math.round(view.width * ratio), Math.round(view.height * ratio)];
    if (width !== this.#meshes.width || height !== this.#meshes.height) Object.assign(this.#meshes, { width, height });
    const reach = this.#wanted?.shape.view_distance;
    const [low, high] = scene.bounds ?? [target, target];
    const depth = reach ? 2 * reach : 2 * (length(subtract(low, eye)) + length(subtract(high, low)));
    const clip = reach ? null : (scene.window ?? null);
    if (this.#painter?.draw({ camera: this.camera, look: scene.look, offset, depth, clip })) this.#drawn = state;
    return state === this.#drawn;
  }
}
