// The page's one source of truth: a scene for each kind with its undo history, which kind is shown, and the clock.
import { defaultScene, equal, isPaused, startTime } from "./scene.js";

/**
 * @typedef {import("./daemon.js").Kind} Kind
 * @typedef {import("./scene.js").Scene} Scene
 * @typedef {{time: number, rate: number, since: number}} Clock It read `time` when performance.now() was `since`.
 * @typedef {object} Change
 * @property {boolean} [minor] Such as pausing. It is no step of its own, for Undo or for Back.
 * @property {string} [gesture] Changes that follow each other under one name, as in a drag, are one step.
 * @typedef {object} Changed What a listener is told.
 * @property {Scene | null} left The scene as it last was, if this is a step that Back should take back.
 * @property {boolean} continuous More is likely to follow at once.
 */

const MOST_UNDO_STEPS = 200;

/** @param {Clock} clock */
export const readClock = ({ time, rate, since }) => time + (rate * (performance.now() - since)) / 1000;

export class Model {
  /** @type {Map<string, {scene: Scene, undo: Scene[], redo: Scene[]}>} */ #tabs = new Map();
  /** @type {((changed: Changed) => void)[]} */ #listeners = [];
  /** @type {Clock} A new object after each jump, stop or start. */ clock = { time: 0, rate: 0, since: 0 };
  #gesture = "";

  /**
   * @param {Kind[]} kinds
   * @param {Scene[]} scenes The last one is shown.
   */
  constructor(kinds, scenes) {
    this.kinds = kinds;
    this.kind = kinds[0];
    for (const scene of [...kinds.map(({ name }) => defaultScene(name)), ...scenes])
      this.#tabs.set(scene.kind, { scene, undo: [], redo: [] });
    this.#enter(scenes[scenes.length - 1]);
  }

  get #tab() {
    return /** @type {{scene: Scene, undo: Scene[], redo: Scene[]}} */ (this.#tabs.get(this.kind.name));
  }

  get time() {
    return readClock(this.clock);
  }

  /** @returns {Scene} With `from` at the present time. */
  get scene() {
    return { ...this.#tab.scene, from: this.time };
  }

  /** Of every kind, with the one that is shown last. */
  get scenes() {
    return [...[...this.#tabs.values()].filter((tab) => tab !== this.#tab).map(({ scene }) => scene), this.scene];
  }

  get canUndo() {
    return this.#tab.undo.length > 0;
  }

  get canRedo() {
    return this.#tab.redo.length > 0;
  }

  /** @param {(changed: Changed) => void} listener */
  listen(listener) {
    this.#listeners.push(listener);
  }

  /** @type {(left: Scene | null, continuous?: boolean) => void} */
  #notify(left, continuous = false) {
    for (const listener of this.#listeners) listener({ left, continuous });
  }

  /** @param {Scene} scene */
  #enter(scene) {
    this.kind = this.kinds.find(({ name }) => name === scene.kind) ?? this.kind;
    this.#tab.scene = scene;
    this.#gesture = "";
    this.clock = { time: startTime(scene), rate: 0, since: performance.now() };
  }

  /** @param {Scene} scene */
  #remember(scene) {
    this.#tab.undo = [...this.#tab.undo, scene].slice(-MOST_UNDO_STEPS);
    this.#tab.redo = [];
  }

  /** @type {(update: (scene: Scene) => Scene, change?: Change) => void} */
  change(update, { minor = false, gesture = "" } = {}) {
    const before = this.scene;
    const after = update(before);
    const continues = gesture !== "" && gesture === this.#gesture;
    const isStep = !minor && !continues && !equal(before, after);
    if (isStep) this.#remember(before);
    if (startTime(after) === startTime(before) && isPaused(after) === isPaused(before)) this.#tab.scene = after;
    else this.#enter(after);
    if (isStep || minor || continues) this.#gesture = gesture;
    this.#notify(isStep && gesture !== "camera" ? before : null, gesture !== "");
  }

  endGesture() {
    this.#gesture = "";
  }

  /** @param {string} name */
  visit(name) {
    if (name === this.kind.name) return;
    const left = (this.#tab.scene = this.scene);
    this.#enter(this.#tabs.get(name)?.scene ?? left);
    this.#notify(left);
  }

  /** @param {Scene} scene From a link, or the browser's history. Undo brings back what it replaces. */
  open(scene) {
    this.#tab.scene = this.scene;
    this.#enter(this.#tabs.get(scene.kind)?.scene ?? scene);
    if (!equal({ ...this.#tab.scene, from: 0 }, { ...scene, from: 0 })) this.#remember(this.#tab.scene);
    this.#enter(scene);
    this.#notify(null);
  }

  /** @param {"undo" | "redo"} direction */
  step(direction) {
    const left = this.scene;
    const scene = this.#tab[direction].pop();
    if (!scene) return;
    this.#tab[direction === "undo" ? "redo" : "undo"].push(left);
    this.#enter({ ...scene, format: left.format, span: left.span });
    this.#notify(left);
  }

  rewind() {
    this.clock = { ...this.clock, time: 0, since: performance.now() };
  }

  /** @param {boolean} playable Time stands still while there is nothing to watch, so that the place holds. */
  runClock(playable) {
    const rate = Number(playable && !isPaused(this.#tab.scene));
    if (rate !== this.clock.rate) this.clock = { time: this.time, rate, since: performance.now() };
  }
}
