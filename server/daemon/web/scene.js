// A scene: all that the user has chosen for one kind. The view, the URL and every export are functions of it.
// Scenes are never changed in place; an edit gives a new one.
import { editFiles, padFileLists } from "./file_params.js";
import { add, dot, isVector, length, subtract } from "./vector.js";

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

/** @type {(kind: Kind) => string[]} The parameters that a stored world takes the place of. */
export const groundParams = ({ schema }) =>
  Object.keys(schema.properties).filter((name) => schema.properties[name]["x-ground"]);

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
  if (scene.params.camera_path) return scene; // Its keys are measured from the window too.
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
 * place and the clock starts again. A running clock keeps the fraction of a cell, or a dragged slider would shake it.
 * @type {(kind: Kind, before: Scene, after: Scene) => Scene}
 */
function holdPlace(kind, before, after) {
  const time = startTime(before);
  const scrolled = scrolls(kind, before.params) && time !== 0;
  if (isPaused(before)) {
    const place = scrolled && { origin: windowCell(kind, before.params, time) };
    return { ...after, params: { ...after.params, ...place, time: 0 }, from: 0 };
  }
  if (!scrolled) return { ...after, from: 0 };
  const travel = add([0, 0, 0], velocity(kind, before.params), time);
  const cells = travel.map(Math.trunc);
  const next = velocity(kind, after.params);
  const from = Math.max(dot(subtract(travel, cells), next) / dot(next, next), 0) || 0;
  return { ...after, params: { ...after.params, origin: add(valueOf(kind, before.params, "origin"), cells) }, from };
}

/**
 * The daemon frames the surface that it is given, so the camera would shake as the level or the place changes. Such
 * changes fix the camera where it is, and the next change of another sort lets it go.
 * @type {(kind: Kind, scene: Scene, names: string[], shown: Pose | null) => Scene} `names` have just changed.
 */
function holdCamera(kind, scene, names, shown) {
  if (names.some((name) => POSE_PARAMS.includes(name))) return { ...scene, heldCamera: false };
  const placing = scrolls(kind, scene.params) ? [...SCROLL_PARAMS, "time"] : ["scroll", "scroll_speed"];
  if (names.some((name) => name === "surface_level" || placing.includes(name))) {
    const automatic = !POSE_PARAMS.some((name) => name in scene.params);
    return automatic && shown ? { ...scene, params: { ...scene.params, ...shown }, heldCamera: true } : scene;
  }
  const releases = scene.heldCamera && names.some((name) => name !== "time");
  return releases ? { ...scene, params: omit(scene.params, POSE_PARAMS), heldCamera: false } : scene;
}

/**
 * Changes parameters, along with whatever has to follow from that.
 * @param {Kind} kind
 * @param {Scene} before With `from` at the present time.
 * @param {Params} changes An undefined value restores the default.
 * @param {Pose | null} shown The camera on the screen.
 * @returns {Scene}
 */
export function edit(kind, before, changes, shown) {
  const names = Object.keys(changes).filter((name) => !equal(changes[name], before.params[name]));
  const drafts = omit(before.drafts, Object.keys(changes));
  const after = { ...before, params: merge(before.params, changes), drafts, from: startTime(before) };
  const files = names.find((name) => kind.schema.properties[name]?.["x-asset"]);
  if (files) {
    const implied = editFiles(kind, before.params, files, changes[files]);
    return { ...after, params: merge(before.params, { ...implied, ...changes }), from: 0, heldCamera: false };
  }
  if (names.includes("world")) {
    const replaced = ["revision", ...(changes.world ? groundParams(kind) : [])];
    const params = merge(omit(before.params, replaced), changes);
    return holdCamera(kind, { ...after, params, drafts: omit(drafts, replaced) }, names, shown);
  }
  const sameVelocity = equal(velocity(kind, before.params), velocity(kind, after.params));
  return holdCamera(kind, sameVelocity ? after : holdPlace(kind, before, after), names, shown);
}
