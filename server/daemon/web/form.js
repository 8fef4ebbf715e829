// A kind's parameters as a form, with each error beside its control.
import { find, make } from "./dom.js";
import { editors } from "./editors.js";

/**
 * @typedef {import("./daemon.js").Kind} Kind
 * @typedef {import("./daemon.js").Params} Params
 * @typedef {import("./daemon.js").Schema} Schema
 * @typedef {object} Listener
 * @property {(changes: Params) => void} change
 * @property {(files: File[], name: string) => void} upload
 * @property {Map<string, import("./daemon.js").Asset>} assets
 * @typedef {{row: HTMLElement, error: HTMLElement, editor: import("./editors.js").Editor, schema: Schema}} Control
 */

export class Form {
  /** @type {Map<string, Control>} */ #controls = new Map();
  #listener;

  /**
   * @param {Kind} kind
   * @param {Kind[]} kinds The parameters that all of them have are folded away.
   * @param {Listener} listener
   */
  constructor(kind, kinds, listener) {
    this.#listener = listener;
    const own = make("div");
    const common = make("details", {}, make("summary", {}, "Camera, picture and frames"));
    for (const [name, schema] of Object.entries(kind.schema.properties))
      (kinds.every((other) => name in other.schema.properties) ? common : own).append(this.#control(name, schema));
    find("form").replaceChildren(make("p", { className: "quiet" }, kind.description), own, common);
  }

  /** @type {(name: string, schema: Schema) => HTMLElement} */
  #control(name, schema) {
    const words = name.replaceAll("_", " ");
    const error = make("p", { className: "error", id: `${name}-error`, role: "alert" });
    const help = make("p", { className: "help", id: `${name}-help` }, schema.description);
    const change = (/** @type {unknown} */ value) => this.#listener.change({ [name]: value });
    const editor = editors[schema["x-type"]](schema, {
      change,
      complain: (message) => (error.textContent = message),
      upload: (files) => this.#listener.upload(files, name),
      assets: this.#listener.assets,
    });
    const inputs = editor.elements.filter((element) => element.matches("input, select, textarea"));
    inputs.forEach((input, index) => {
      Object.assign(input, {
        id: `${name}-${index}`,
        ariaLabel: schema["x-type"] === "vector" ? `${words} ${"xyz"[index]}` : words,
      });
      input.setAttribute("aria-describedby", `${error.id} ${help.id}`);
    });
    const label = make("label", { htmlFor: inputs[0].id, title: schema.description }, words);
    const reset = make(
      "button",
      { className: "plain", title: "Restore the default", ariaLabel: `Reset ${words}` },
      "×",
    );
    reset.onclick = () => change(undefined);
    const row = make(
      "div",
      { className: "control" },
      label,
      make("div", { className: "inputs" }, ...editor.elements),
      reset,
      error,
      help,
    );
    row.dataset.param = name;
    this.#controls.set(name, { row, error, editor, schema });
    return row;
  }

  /**
   * @param {Params} given
   * @param {Params} inForce With the daemon's defaults filled in.
   */
  show(given, inForce) {
    const range = Object.values(given)
      .map((id) => this.#listener.assets.get(id)?.range)
      .find(Boolean);
    for (const [name, { row, editor, schema }] of this.#controls) {
      row.classList.toggle("given", name in given);
      editor.show(given[name], inForce[name] ?? schema.default, range);
    }
  }

  /**
   * Returns false if no control is at fault.
   * @param {string} param A name, or a path inside a parameter.
   * @param {string} message
   */
  blame(param, message) {
    const control = this.#controls.get(param.split(/[.[]/)[0]);
    if (!control) return false;
    control.error.textContent = message;
    control.row.closest("details")?.setAttribute("open", "");
    control.row.scrollIntoView({ block: "nearest" });
    return true;
  }

  forgive() {
    for (const { error } of this.#controls.values()) error.textContent = "";
  }
}
