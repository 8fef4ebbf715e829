// The brushes of a stored world. Their strokes belong to the world and not to the scene, which only names it.
import { find, onChoice, press, update } from "./dom.js";
import { notify, notifyFailure } from "./notices.js";
import { add, length, subtract } from "./vector.js";

/**
 * @typedef {import("./vector.js").Vector} Vector
 * @typedef {object} Stroke One drag, which is several changes of the world.
 * @property {number} pointer
 * @property {PointerEvent[]} due Where the brush has yet to go: where it started, or where the pointer is now.
 * @property {Vector | null} last Where the brush last was, in the world.
 * @property {number[]} revisions
 * @property {Promise<void> | null} work
 */

const SPACING = 0.3; // The brush moves at least this many radii from one change to the next,
const LONGEST_STEP = 4; // and has jumped, as off a ridge, if it moves more than this many.

export class Sculptor {
  #op = "";
  #world = "";
  /** @type {Stroke | null} */ #stroke = null;
  /** @type {Stroke[]} Those that can be undone. */ #strokes = [];
  #radius = find("radius", HTMLInputElement);
  #material = find("material", HTMLSelectElement);
  #model;
  #viewer;

  /**
   * @param {import("./model.js").Model} model
   * @param {import("./viewer.js").Viewer} viewer
   * @param {() => void} changed
   */
  constructor(model, viewer, changed) {
    this.#model = model;
    this.#viewer = viewer;
    this.#material.append(...model.kinds.flatMap(({ materials = [] }) => materials.map((name) => new Option(name))));
    onChoice("brush", (op) => {
      this.#op = op;
      changed();
    });
    this.#radius.oninput = changed;
    find("undo-stroke").onclick = () => this.undo();
    const stage = find("stage");
    stage.addEventListener("pointerdown", (event) => this.#begin(event), { capture: true });
    stage.addEventListener("pointermove", (event) => this.#move(event));
    stage.addEventListener("lostpointercapture", () => (this.#stroke = null));
  }

  /** A world that is shown at a fixed revision cannot be changed. */
  get #available() {
    const { params } = this.#model.scene;
    return Boolean(params.world) && params.world === this.#viewer.info?.params.world && !("revision" in params);
  }

  /** Whether dragging works a brush. */
  get active() {
    return this.#available && this.#op !== "";
  }

  get canUndo() {
    return this.#available && this.#strokes.length > 0;
  }

  render() {
    const world = this.#model.scene.params.world ?? "";
    if (world !== this.#world) [this.#world, this.#stroke, this.#strokes] = [world, null, []];
    update(find("sculpting"), { hidden: !this.#available });
    press(find("brush"), this.#op);
    update(find("brush-size"), { hidden: !this.active });
    update(find("radius-value"), { textContent: this.#radius.value });
    update(this.#material, { hidden: this.#op !== "paint" });
    update(find("undo-stroke"), { disabled: !this.canUndo });
    find("stage").classList.toggle("sculpting", this.active);
  }

  /** Cancels the latest stroke that was made on this page. */
  async undo() {
    const stroke = this.#strokes.pop();
    if (!stroke) return;
    this.#stroke = null;
    await stroke.work;
    const { stream } = this.#viewer.subscriber;
    const undone = stroke.revisions.reverse().map((revision) => stream.undo(revision));
    await Promise.all(undone).catch((failure) => notifyFailure("brush", failure));
  }

  /** @param {PointerEvent} event With a key held, or another button, the drag is the camera's. */
  #begin(event) {
    if (!this.active || event.button || !event.isPrimary || event.shiftKey || event.ctrlKey || event.altKey) return;
    event.stopImmediatePropagation();
    find("stage").setPointerCapture(event.pointerId);
    notify("brush", null);
    this.#stroke = { pointer: event.pointerId, due: [], last: null, revisions: [], work: null };
    this.#move(event);
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const stroke = this.#stroke;
    if (stroke?.pointer !== event.pointerId) return;
    stroke.due = [event];
    stroke.work ??= this.#work(stroke)
      .catch((failure) => notifyFailure("brush", failure))
      .finally(() => (stroke.work = null));
  }

  /** @param {Stroke} stroke One change is under way at a time, which paces it. */
  async #work(stroke) {
    const world = this.#world;
    for (let event; (event = stroke.due.pop());) {
      const place = await this.#viewer.pick(event.clientX, event.clientY);
      const brush = place && world === this.#world && this.#brushTo(place, stroke);
      if (!brush) continue;
      stroke.revisions.push(await this.#viewer.subscriber.stream.edit(brush));
      if (stroke.revisions.length === 1 && world === this.#world) this.#strokes.push(stroke);
      this.render();
    }
  }

  /** @type {(place: Vector, stroke: Stroke) => import("./isoforge.js").Brush | null} */
  #brushTo(place, stroke) {
    const [op, radius, from] = [this.#op, this.#radius.valueAsNumber, stroke.last];
    // A stroke flattens to the height at which it began.
    const level = op === "flatten" && from ? add(place, [0, from[1] - place[1], 0]) : place;
    const to = level.map((part) => Number(part.toFixed(2)));
    const step = from ? length(subtract(to, from)) / radius : Infinity;
    if (step < SPACING) return null;
    stroke.last = to;
    const shape = step > LONGEST_STEP ? { center: to } : { shape: "capsule", from, to };
    return { op, ...shape, radius, ...(op === "paint" && { material: this.#material.value }) };
  }
}
