// A scene: all that the user has chosen for one kind. The view, the URL and every export are functions of it.
// Scenes are never changed in place; an edit gives a new one.
import { editFiles, padFileLists } from "./file_params.js";
import { add, isVector, length, subtract } from "./vector.js";

/**
 * @typedef {import("./daemon.js").Kind} Kind
 * @typedef {import("./daemon.js").Params} Params
 * @typedef {import("./vector.js").Vector} Vector
 * @typedef {{eye: Vector, target: Vector}} Pose
 * @typedef {{texts: string[], message: string}} Draft What was typed into a control's boxes, and why it is no value.
 * @typedef {object} Scene
 * @property {string} kind
 * @property {Params} params Only those that the user gave. With a `time`, the clock is paused there.
 * @property {Record<string, Draft>} drafts By parameter. Nothing is exported while there is one.
 * @property {number} from Where the clock starts, if it is not paused.
 * @property {boolean} heldCamera `eye` and `target` were filled in to keep the view still, and not by the user.
 * @property {string} as "mesh" or "image"; empty for the kind's best.
 * @property {string} steering "fly"; empty for orbit.
 * @property {string} format Empty for the kind's first.
 * @property {string} span "moment" or "animation"; empty for what suits the format.
 */

const SCROLL_PARAMS = ["scroll", "scroll_speed", "scroll_direction"];
export const POSE_PARAMS = ["eye", "target"];

/** @type {(kind: string) => Scene} */
export const defaultScene = (kind) => ({
  kind,
  params: {},
  drafts: {},
  from: 0,
  heldCamera: false,
  as: "",
  steering: "",
  format: "",
  span: "",
});

/** @type {(a: unknown, b: unknown) => boolean} */
export const equal = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** @type {<T>(record: Record<string, T>, names: string[]) => Record<string, T>} */
export const omit = (record, names) =>
  Object.fromEntries(Object.entries(record).filter(([name]) => !names.includes(name)));

/** @type {(params: Params, changes: Params) => Params} An undefined value restores the default. */
const merge = (params, changes) =>
  Object.fromEntries(Object.entries({ ...params, ...changes }).filter(([, value]) => value !== undefined));

/** @param {Scene} scene */
export const isPaused = (scene) => "time" in scene.params;

/** @type {(scene: Scene) => number} */
export const startTime = (scene) => scene.params.time ?? scene.from;

/** @type {(params: Params) => Pose | null} Null if the daemon has to frame the scene, or to refuse the camera. */
export const givenPose = ({ eye, target }) =>
  isVector(eye) && isVector(target) && !equal(eye, target) ? { eye, target } : null;

/** @type {(kind: Kind, params: Params, name: string) => any} */
export const valueOf = (kind, params, name) => params[name] ?? kind.schema.properties[name]?.default;

/** @type {(kind: Kind, params: Params) => Vector} Of a world's window, in cells a second. */
function velocity(kind, params) {
  const [scroll, speed, direction] = SCROLL_PARAMS.map((name) => valueOf(kind, params, name));
  const valid = scroll === true && typeof speed === "number" && isVector(direction) && length(direction) > 0;
  return valid ? add([0, 0, 0], direction, speed / length(direction)) : [0, 0, 0];
}

/** @type {(kind: Kind, params: Params) => boolean} */
export const scrolls = (kind, params) =>
  length(velocity(kind, params)) > 0 && isVector(valueOf(kind, params, "origin"));

/** @type {(kind: Kind, params: Params, time: number) => Vector} The low corner of a world's window; else zero. */
export function windowCorner(kind, params, time) {
  const origin = valueOf(kind, params, "origin");
  return kind.endless && isVector(origin) ? add(origin, velocity(kind, params), time) : [0, 0, 0];
}

/** @type {(kind: Kind, params: Params, time: number) => Vector} Rounded as the daemon rounds it. */
const windowCell = (kind, params, time) =>
  add(
    valueOf(kind, params, "origin"),
    velocity(kind, params).map((speed) => Math.floor(speed * time + 1e-9)),
  );

/**
 * The parameters as the daemon takes them, for the animation as it runs.
 * @type {(kind: Kind, scene: Scene) => Params}
 */
export const animationParams = (kind, scene) => padFileLists(kind, omit(scene.params, ["time", "frames"]));

/**
 * The same for one moment, but for its `time`. A paused view streams these and an export of the moment sends them, so
 * both have the same triangles; a window that scrolls would be streamed in whole chunks, without its caps.
 * @type {(kind: Kind, scene: Scene, time: number) => Params}
 */
export function momentParams(kind, scene, time) {
  const params = animationParams(kind, scene);
  return scrolls(kind, params) ? { ...omit(params, SCROLL_PARAMS), origin: windowCell(kind, params, time) } : params;
}

/**
 * In flight a world has no edge, so the camera can leave the window behind. This brings the window to the camera's
 * target, and leaves the camera where it is in the world.
 * @type {(kind: Kind, scene: Scene) => Scene}
 */
export function catchUpWindow(kind, scene) {
  const pose = givenPose(scene.params);
  const [origin, size] = ["origin", "size"].map((name) => valueOf(kind, scene.params, name));
  const sides = typeof size === "number" ? [size, size, size] : size;
  if (!kind.endless || scene.steering !== "fly" || !pose || !isVector(origin) || !isVector(sides)) return scene;
  if ([0, 2].every((axis) => pose.target[axis] >= 0 && pose.target[axis] <= sides[axis])) return scene;
  const shift = pose.target.map((part, axis) => (axis === 1 ? 0 : Math.round(part - sides[axis] / 2)));
  const moved = roundPose({ eye: subtract(pose.eye, shift), target: subtract(pose.target, shift) });
  return { ...scene, params: { ...scene.params, ...moved, origin: add(origin, shift) } };
}

/** @type {(pose: Pose) => Pose} To about a ten-thousandth of the distance, which keeps URLs short. */
export function roundPose({ eye, target }) {
  const decimals = Math.min(Math.max(4 - Math.floor(Math.log10(length(subtract(eye, target)))), 0), 20);
  const round = (/** @type {Vector} */ point) => point.map((part) => Number(part.toFixed(decimals)));
  return { eye: round(eye), target: round(target) };
}

/**
 * The window is at origin + velocity·time. So that a new velocity does not move it, `origin` becomes the present
 * place and the clock starts again.
 * @type {(kind: Kind, scene: Scene) => Params}
 */
const holdPlace = (kind, scene) => ({
  ...(scrolls(kind, scene.params) && startTime(scene) && { origin: windowCell(kind, scene.params, startTime(scene)) }),
  ...(isPaused(scene) && { time: 0 }),
});

/**
 * The daemon frames the surface that it is given. These changes alter that a little, which would shake the camera.
 * @type {(kind: Kind, scene: Scene, name: string) => boolean}
 */
const shakesCamera = (kind, scene, name) =>
  name === "surface_level" || SCROLL_PARAMS.includes(name) || (name === "time" && scrolls(kind, scene.params));

/**
 * Changes parameters, along with whatever has to follow from that.
 * @param {Kind} kind
 * @param {Scene} scene With `from` at the present time.
 * @param {Params} changes An undefined value restores the default.
 * @param {Pose | null} shown The camera on the screen.
 * @returns {Scene}
 */
export function edit(kind, scene, changes, shown) {
  const names = Object.keys(changes).filter((name) => !equal(changes[name], scene.params[name]));
  let { heldCamera, from } = { ...scene, from: startTime(scene) };
  /** @type {Params} */
  let implied = {};
  if (names.some((name) => POSE_PARAMS.includes(name))) {
    heldCamera = false;
  } else if (names.some((name) => shakesCamera(kind, scene, name))) {
    if (shown && !POSE_PARAMS.some((name) => name in scene.params)) [implied, heldCamera] = [{ ...shown }, true];
  } else if (heldCamera && names.some((name) => name !== "time")) {
    [implied, heldCamera] = [{ eye: undefined, target: undefined }, false];
  }
  if (!equal(velocity(kind, scene.params), velocity(kind, merge(scene.params, changes)))) {
    Object.assign(implied, holdPlace(kind, scene));
    from = 0;
  }
  for (const name of names.filter((name) => kind.schema.properties[name]?.["x-asset"])) {
    Object.assign(implied, editFiles(kind, scene.params, name, changes[name]));
    from = 0;
  }
  const drafts = omit(scene.drafts, Object.keys(changes));
  return { ...scene, params: merge(scene.params, { ...implied, ...changes }), drafts, from, heldCamera };
}
