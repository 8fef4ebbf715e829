// The camera, and its controls for mouse, touch and keyboard.
import { add, cross, dot, length, rotate, subtract, unit } from "./vector.js";

/** @typedef {import("./vector.js").Vector} Vector */

const RADIANS_PER_PIXEL = 0.005;
const KEY_RADIANS_PER_SECOND = 1.5;
const NEAREST_TO_POLE = 0.02; // Radians.
const KEYS = /^(Key[WASDQE]|Arrow.*|Equal|Minus)$/;

export class Camera {
  eye = [0, 0, 1];
  target = [0, 0, 0];
  up = [0, 1, 0];
  fov = 45;
  projection = "perspective";
  flies = false;
  /** @type {Set<string>} */
  #held = new Set();
  #moved;

  /**
   * @param {HTMLElement} stage
   * @param {() => void} moved Called when the user has moved it.
   */
  constructor(stage, moved) {
    this.#moved = moved;
    this.#followPointers(stage);
    stage.onwheel = (event) => {
      event.preventDefault();
      this.#dolly((-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY), 100)) / 1000);
      moved();
    };
    stage.onkeydown = (event) => {
      if (!KEYS.test(event.code) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      if (!event.repeat) this.#applyKeys(new Set([event.code]), 1 / 60); // A tap may end before the next frame.
      this.#held.add(event.code);
    };
    stage.onkeyup = (event) => this.#held.delete(event.code);
    stage.onblur = () => this.#held.clear();
  }

  get distance() {
    return length(subtract(this.target, this.eye));
  }

  get basis() {
    const forward = unit(subtract(this.target, this.eye));
    const right = unit(
      [this.up, [0, 0, -1], [0, 1, 0]].map((up) => cross(forward, up)).find((side) => length(side) > 1e-9) ?? [],
    );
    return { right, up: cross(right, forward), forward };
  }

  /** @type {(x: number, y: number) => Vector[]} The start and direction of the ray through a point; y is 1 at the top. */
  through(x, y) {
    const { right, up, forward } = this.basis;
    const half = Math.tan((this.fov * Math.PI) / 360);
    const aside = add(add([0, 0, 0], right, x * half), up, y * half);
    if (this.projection === "orthographic") return [add(this.eye, aside, this.distance), forward];
    return [this.eye, unit(add(forward, aside))];
  }

  /** @param {number} seconds Since the last frame. */
  step(seconds) {
    if (this.#held.size) this.#applyKeys(this.#held, seconds);
  }

  /** @type {(keys: Set<string>, seconds: number) => void} */
  #applyKeys(keys, seconds) {
    /** @type {(more: string, less: string) => number} */
    const axis = (more, less) => (Number(keys.has(more)) - Number(keys.has(less))) * seconds;
    this.#rotate(
      KEY_RADIANS_PER_SECOND * axis("ArrowRight", "ArrowLeft"),
      KEY_RADIANS_PER_SECOND * axis("ArrowDown", "ArrowUp"),
    );
    this.#dolly(axis("KeyW", "KeyS") / 2 + axis("Equal", "Minus"));
    this.#translate(this.basis.right, axis("KeyD", "KeyA") / 2);
    this.#translate(unit(this.up), axis("KeyE", "KeyQ") / 2);
    this.#moved();
  }

  /** @param {HTMLElement} stage */
  #followPointers(stage) {
    /** @type {Map<number, PointerEvent>} */
    const pointers = new Map();
    stage.oncontextmenu = (event) => event.preventDefault();
    stage.onpointerdown = (event) => {
      stage.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, event);
    };
    stage.onpointerup = stage.onpointercancel = (event) => pointers.delete(event.pointerId);
    stage.onpointermove = (event) => {
      const before = pointers.get(event.pointerId);
      if (!before) return;
      pointers.set(event.pointerId, event);
      const other = [...pointers.values()].find((each) => each !== event);
      const [x, y] = [event.x - before.x, event.y - before.y];
      if (other) {
        const gap = (/** @type {PointerEvent} */ from) => Math.hypot(from.x - other.x, from.y - other.y) + 1;
        this.#dolly(Math.log(gap(event) / gap(before)));
      } else if (event.shiftKey || event.buttons > 1) {
        this.#translate(add(add([0, 0, 0], this.basis.right, -x), this.basis.up, y), 1 / stage.clientHeight);
      } else {
        this.#rotate(x * RADIANS_PER_PIXEL, y * RADIANS_PER_PIXEL);
      }
      this.#moved();
    };
  }

  /** @type {(rightward: number, downward: number) => void} In radians: about the eye in flight, else the target. */
  #rotate(rightward, downward) {
    const { right, forward } = this.basis;
    const fromPole = Math.acos(Math.max(-1, Math.min(1, dot(forward, unit(this.up)))));
    const tilt = Math.max(NEAREST_TO_POLE, Math.min(Math.PI - NEAREST_TO_POLE, fromPole + downward)) - fromPole;
    const direction = rotate(rotate(subtract(this.target, this.eye), right, -tilt), unit(this.up), -rightward);
    if (this.flies) this.target = add(this.eye, direction);
    else this.eye = subtract(this.target, direction);
  }

  /** @param {number} amount As a share of the distance to the target, so that it suits a scene of any size. */
  #dolly(amount) {
    if (this.flies) this.#translate(this.basis.forward, amount);
    else this.eye = add(this.target, subtract(this.eye, this.target), Math.exp(-amount));
  }

  /** @type {(direction: Vector, amount: number) => void} */
  #translate(direction, amount) {
    const step = amount * this.distance;
    this.eye = add(this.eye, direction, step);
    this.target = add(this.target, direction, step);
  }
}
