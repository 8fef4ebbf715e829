// Vectors of three numbers.

/** @typedef {number[]} Vector */

/** @type {(a: Vector, b: Vector, times?: number) => Vector} a + b·times */
export const add = (a, b, times = 1) => a.map((part, axis) => part + b[axis] * times);

/** @type {(a: Vector, b: Vector) => Vector} */
export const subtract = (a, b) => add(a, b, -1);

/** @type {(a: Vector, times: number) => Vector} */
export const scale = (a, times) => a.map((part) => part * times);

/** @type {(a: Vector, b: Vector) => number} */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** @type {(a: Vector, b: Vector) => Vector} */
export const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];

/** @type {(a: Vector) => number} */
export const length = (a) => Math.hypot(...a);

/** @type {(a: Vector) => Vector} */
export const unit = (a) => a.map((part) => part / length(a));

/** @type {(a: Vector, axis: Vector, angle: number) => Vector} About a unit axis, by Rodrigues' formula. */
export function rotate(a, axis, angle) {
  const along = add([0, 0, 0], axis, dot(a, axis));
  return add(add(along, subtract(a, along), Math.cos(angle)), cross(axis, a), Math.sin(angle));
}

/** @type {(value: unknown) => value is Vector} */
export const isVector = (value) => Array.isArray(value) && value.length === 3 && value.every(Number.isFinite);

/** @type {(start: Vector, direction: Vector, box: Vector[]) => number[]} Where a ray enters a box, and leaves it. */
export function clipRay(start, direction, box) {
  const slabs = direction.map((part, axis) => box.map((corner) => (corner[axis] - start[axis]) / part));
  const near = Math.max(0, ...slabs.map((ends) => Math.min(...ends)));
  return [near, Math.min(...slabs.map((ends) => Math.max(...ends)))];
}
