// The live view of the model's scene: one stream, shown through one camera, as meshes or as pictures.
import { Camera } from "./camera.js";
import { onPath, orbited } from "./camera_motion.js";
import { count, find, update } from "./dom.js";
import { MeshRenderer } from "./renderer.js";
import {
  animationParams,
  givenPose,
  isPaused,
  momentParams,
  roundPose,
  scrolls,
  valueOf,
  windowCorner,
} from "./scene.js";
import { Subscriber } from "./subscriber.js";
import { add, clipRay, length, subtract } from "./vector.js";

/**
 * @typedef {import("./scene.js").Pose} Pose
 * @typedef {import("./isoforge.js").Scene} SceneInfo
 * @typedef {object} Listener
 * @property {() => void} changed The daemon has said something.
 * @property {(pose: Pose) => void} moved The user has moved the camera.
 * @property {() => void} frame
 */

const FLYING_DISTANCE = 2048; // Cells.
const LARGEST_PIXEL_RATIO = 2;
const EMPTY_NOTE = "the mesh is empty: no surface passes through this part of the world";
const LATE_SECONDS = 1.5; // An animation whose next frame is this late counts as busy.

export class Viewer {
  #stage = find("stage");
  #meshes = find("meshes", HTMLCanvasElement);
  #picture = find("picture", HTMLCanvasElement);
  #gl = this.#meshes.getContext("webgl2");
  #renderer = this.#gl && new MeshRenderer(this.#gl, (failure) => failure && reportError(failure));
  /** @type {SceneInfo | null} Of the last scene of this kind that the daemon accepted. */ info = null;
  /** @type {import("./subscriber.js").Subscription | null} */ #subscription = null;
  /** @type {string[]} */ #frameNotes = [];
  /** @type {{world?: string, revision?: number}} */ #committed = {};
  #offset = [0, 0, 0];
  #drawn = ""; // What the canvas last showed; anything else calls for a new frame.
  #version = 0; // Of the meshes and the look.
  #lastCommit = 0;
  #picturesReceived = 0;
  #picturesShown = 0;
  #sentView = "";
  /** @type {Pose | null} Where the camera is, but for its motion. */ #start = null;
  #turned = 0; // The degrees of orbit that the camera is placed at.
  /** @type {number | undefined} The paused time at which the user has taken the camera off its path. */ #leftAt;
  #model;
  #listener;

  /**
   * @param {import("./model.js").Model} model
   * @param {Listener} listener
   */
  constructor(model, listener) {
    this.#model = model;
    this.#listener = listener;
    this.camera = new Camera(this.#stage, () => this.pose && listener.moved(this.pose));
    this.subscriber = new Subscriber({
      accepted: (info, subscribed) => this.#accept(info, subscribed),
      commit: (commit) => this.#commit(commit),
      changed: listener.changed,
    });
    this.#meshes.addEventListener("webglcontextlost", (event) => event.preventDefault());
    this.#meshes.addEventListener("webglcontextrestored", () => location.reload());
    new ResizeObserver(listener.changed).observe(this.#stage);
    this.#animate(performance.now());
  }

  get drawsMeshes() {
    return this.#renderer !== null;
  }

  /** "mesh" or "image". */
  get as() {
    return this.drawsMeshes ? this.#model.scene.as || this.#model.kind.best_as : "image";
  }

  /** @returns {Pose | null} The camera on the screen, as its parameters would give it before any orbit. */
  get pose() {
    return this.info && roundPose(orbited(this.camera, this.camera.up, -this.#turned));
  }

  get hasPath() {
    const motion = this.info?.camera_motion;
    return Boolean(motion?.end || motion?.eye.length);
  }

  /** @param {number | undefined} time For as long as the clock is paused here, `eye` and `target` win over the path. */
  leavePath(time) {
    this.#leftAt = time;
  }

  /** Of a world that shows beyond its window. */
  get viewDistance() {
    const { kind, scene } = this.#model;
    if (!kind.endless) return undefined;
    return scene.params.view_distance ?? (scene.steering === "fly" ? FLYING_DISTANCE : undefined);
  }

  /** Of the scene's world, as it is on the screen. */
  get revision() {
    const { world, revision } = this.#committed;
    return world && world === this.#model.scene.params.world ? revision : undefined;
  }

  /**
   * The place in the world that shows at a point of the page.
   * @type {(x: number, y: number) => Promise<number[] | undefined>}
   */
  async pick(x, y) {
    if (!this.#subscription) return;
    const { options, params } = this.#subscription;
    const { left, top, width, height } = this.#stage.getBoundingClientRect();
    const [eye, direction] = this.camera.through((2 * (x - left) - width) / height, 1 - (2 * (y - top)) / height);
    // The terrain goes on outside its window, where it is not shown.
    const box = options.view_distance ? undefined : this.info?.window;
    const [near, far] = box ? clipRay(eye, direction, box) : [0, options.view_distance ?? FLYING_DISTANCE];
    if (!(near < far)) return;
    const start = add(add(eye, direction, near), windowCorner(this.#model.kind, params, this.#model.time));
    const [hit] = await this.subscriber.stream.rays([[...start, ...direction]], { max_distance: far - near });
    return hit?.position;
  }

  get moves() {
    const motion = this.info?.camera_motion;
    return (
      Boolean(this.info?.moves || motion?.orbit || motion?.end) || scrolls(this.#model.kind, this.#model.scene.params)
    );
  }

  /** The required parameters that have no value. Until there are none, nothing is streamed. */
  get missing() {
    const { kind, scene } = this.#model;
    return kind.schema.required.filter((name) => !(name in scene.params));
  }

  get notes() {
    return this.info && !this.subscriber.problem ? [...new Set([...this.info.notes, ...this.#frameNotes])] : [];
  }

  get #chunked() {
    return this.#model.kind.endless && this.as === "mesh";
  }

  get #size() {
    return { width: Math.max(this.#stage.clientWidth, 1), height: Math.max(this.#stage.clientHeight, 1) };
  }

  /** The daemon frames the scene for this size: the stage's, narrowed to an exported picture's shape if need be. */
  get #framedSize() {
    const { kind, scene } = this.#model;
    const [width, height] = ["width", "height"].map((name) => valueOf(kind, scene.params, name));
    const { maximum } = kind.schema.properties.width;
    if (![width, height].every((side) => Number.isInteger(side) && side >= 1 && side <= maximum)) return {};
    const stage = this.#size;
    return { ...stage, width: Math.min(stage.width, Math.ceil((stage.height * width) / height)) };
  }

  /** Brings the stream, the clock and the camera into line with the model. */
  update() {
    const { kind, scene, time } = this.#model;
    if (kind.name !== this.#subscription?.options.kind || this.missing.length) this.#clear();
    this.camera.flies = scene.steering === "fly";
    const distance = this.viewDistance ? { view_distance: this.viewDistance, lod: true } : {};
    const options = { kind: kind.name, as: this.as, window: this.#chunked ? 64 : 2, ...distance };
    const params = isPaused(scene) ? momentParams(kind, scene, time) : animationParams(kind, scene);
    this.#subscription = this.missing.length ? null : { options, params: { ...params, ...this.#framedSize } };
    this.#model.runClock(this.info !== null && this.moves && !this.subscriber.problem);
    this.subscriber.want(this.#subscription, this.#model.clock);

    const framing = this.info && this.subscriber.current ? roundPose(this.info.camera) : null;
    if (scene.params.time !== this.#leftAt) this.#leftAt = undefined;
    this.#start = givenPose(params) ?? framing ?? this.pose;
    this.#placeCamera();
    if (!this.subscriber.settled) this.#stage.ariaBusy = "true";
  }

  #placeCamera() {
    const { scene, time } = this.#model;
    const motion = this.info?.camera_motion;
    Object.assign(this.camera, this.#start);
    if (motion && (this.#leftAt === undefined || !givenPose(scene.params)))
      Object.assign(this.camera, onPath(motion, this.camera, time));
    this.#turned = (motion?.orbit ?? 0) * time;
    Object.assign(this.camera, orbited(this.camera, this.camera.up, this.#turned));
    if (this.info) this.#sendView();
  }

  #clear() {
    this.info = null;
    this.#frameNotes = [];
    this.#meshes.hidden = this.#picture.hidden = true;
    find("count").textContent = "";
  }

  /** @type {(info: SceneInfo, subscribed: boolean) => void} */
  #accept(info, subscribed) {
    if (subscribed) this.#sentView = "";
    const { up, fov } = info.camera;
    // Of a camera that the model gives, the daemon may know an older pose.
    Object.assign(this.camera, { up, fov, projection: info.params.projection }, this.info ? null : info.camera);
    if (!this.info) this.#turned = 0;
    this.info = info;
    this.#version++;
  }

  /** @param {import("./isoforge.js").Commit} commit */
  async #commit({ removed, added, picture: jpeg, notes, settled, revision }) {
    this.#lastCommit = performance.now();
    this.#frameNotes = notes;
    this.#committed = { world: this.info?.params.world, revision };
    this.#renderer?.show(this.subscriber.stream.meshes);
    if (jpeg) {
      const [number, kind] = [++this.#picturesReceived, this.#model.kind];
      const bitmap = await createImageBitmap(new Blob([jpeg], { type: "image/jpeg" }));
      if (number < this.#picturesShown) return; // A newer one was decoded sooner.
      this.#picturesShown = number;
      if (kind !== this.#model.kind || !this.info) return;
      this.#picture.getContext("bitmaprenderer")?.transferFromImageBitmap(bitmap);
    }
    const showsMeshes = this.as === "mesh";
    // The daemon has notes on whole frames, but none on chunks.
    if (this.#chunked && settled && !this.#renderer?.triangles) this.#frameNotes = [EMPTY_NOTE];
    if (showsMeshes ? !jpeg : jpeg) [this.#meshes.hidden, this.#picture.hidden] = [!showsMeshes, showsMeshes];
    if (removed.length || added.length) this.#version++;
    update(find("count"), { textContent: showsMeshes ? count(this.#renderer?.triangles ?? 0, "triangle") : "" });
  }

  #sendView() {
    const { eye, target, up, fov } = this.camera;
    const view = { eye, target, up, fov, ...this.#size };
    if (JSON.stringify(view) !== this.#sentView) this.subscriber.stream.view(view);
    this.#sentView = JSON.stringify(view);
  }

  /** Whether a playing animation has stalled. A world's chunks come only as they are needed, so it never has. */
  get #late() {
    const { clock } = this.#model;
    if (!clock.rate || !this.info || this.#chunked) return false;
    const waited = (performance.now() - Math.max(this.#lastCommit, clock.since)) / 1000;
    return waited > LATE_SECONDS + 1 / this.info.params.fps;
  }

  /** @param {number} before */
  #animate(before) {
    requestAnimationFrame((now) => {
      this.#animate(now);
      this.camera.step(Math.min(now - before, 100) / 1000);
      this.#listener.frame();
      if (this.info?.camera_motion && this.#model.clock.rate) this.#placeCamera();
      this.subscriber.want(this.#subscription, this.#model.clock);
      const drawn = !this.info || this.#draw(this.info);
      const settled = this.subscriber.settled && this.#picturesShown === this.#picturesReceived;
      // In motion, one fade follows another. On a hidden canvas, none is drawn to its end.
      const isEnding = !this.#model.clock.rate && !this.#meshes.hidden && this.#renderer?.isFading;
      update(this.#stage, { ariaBusy: String(!drawn || !settled || isEnding || this.#late) });
    });
  }

  /**
   * Returns whether the stage is up to date.
   * @param {SceneInfo} info
   */
  #draw(info) {
    if (this.#meshes.hidden || !this.#subscription) return true;
    const { options, params } = this.#subscription;
    // What the daemon has refused leaves the old meshes on the screen, and so their old place.
    if (!this.subscriber.problem) this.#offset = windowCorner(this.#model.kind, params, this.#model.time);
    const state = [this.#sentView, this.#offset, this.#version].join();
    if (state === this.#drawn) return true;

    const ratio = Math.min(devicePixelRatio, LARGEST_PIXEL_RATIO);
    const [width, height] = [Math.round(this.#size.width * ratio), Math.round(this.#size.height * ratio)];
    if (width !== this.#meshes.width || height !== this.#meshes.height) Object.assign(this.#meshes, { width, height });
    const { eye, target } = this.camera;
    const [low, high] = info.bounds ?? [target, target];
    const far = 2 * (options.view_distance ?? length(subtract(low, eye)) + length(subtract(high, low)));
    const clip = options.view_distance ? null : (info.window ?? null);
    if (this.#renderer?.draw({ camera: this.camera, look: info.look, offset: this.#offset, far, clip }))
      this.#drawn = state;
    return state === this.#drawn;
  }
}
