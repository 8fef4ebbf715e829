// A scene's orbit and camera path, as the daemon has fitted them.
import { add, rotate, subtract, unit } from "./vector.js";

/**
 * @typedef {import("./vector.js").Vector} Vector
 * @typedef {import("./scene.js").Pose} Pose
 * @typedef {NonNullable<import("./isoforge.js").Scene["camera_motion"]>} Motion
 */

/** @type {(keys: Motion["eye"], time: number) => Vector | undefined} A cubic Hermite spline; it may have no keys. */
function splineAt(keys, time) {
  const next = keys.findIndex((key) => key.time > time);
  if (next <= 0) return keys.at(next)?.value;
  const [from, to] = [keys[next - 1], keys[next]];
  const span = to.time - from.time;
  const t = (time - from.time) / span;
  const eased = add(from.value, subtract(to.value, from.value), t * t * (3 - 2 * t));
  return add(add(eased, from.velocity, span * t * (1 - t) ** 2), to.velocity, span * t * t * (t - 1));
}

/** @type {(motion: Motion, camera: Pose & {fov: number}, time: number) => Pose & {fov: number}} With no orbit. */
export const onPath = (motion, camera, time) => ({
  eye: splineAt(motion.eye, time) ?? camera.eye,
  target: splineAt(motion.target, time) ?? camera.target,
  fov: splineAt(motion.fov, time)?.[0] ?? camera.fov,
});

/** @type {(pose: Pose, up: Vector, degrees: number) => Pose} */
export const orbited = ({ eye, target }, up, degrees) => ({
  eye: degrees ? add(target, rotate(subtract(eye, target), unit(up), (degrees * Math.PI) / 180)) : eye,
  target,
});
