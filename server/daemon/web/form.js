// A kind's parameters as a form, made from its JSON Schema, with each mistake beside its control.
import { assets, nameAssets } from "./assets.js";
import { find, iconButton, make, update } from "./dom.js";
import { asText, boolEditor, choiceEditor, colorEditor, jsonEditor, textEditor } from "./editors.js";
import { fileEditor } from "./file_editor.js";
import { numberEditor, vectorEditor } from "./number_editors.js";
import { groundParams } from "./scene.js";
import { worldEditor } from "./world_editor.js";

/**
 * @typedef {import("./daemon.js").Kind} Kind
 * @typedef {import("./daemon.js").Params} Params
 * @typedef {import("./daemon.js").Schema} Schema
 * @typedef {import("./editors.js").EditorMaker} EditorMaker
 * @typedef {object} Listener
 * @property {(changes: Params, gesture?: string) => void} change
 * @property {(name: string, draft: import("./scene.js").Draft) => void} reject
 * @property {(files: File[]) => void} upload
 * @property {(name: string) => Promise<boolean>} createWorld
 * @typedef {{row: HTMLElement, error: HTMLElement, editor: import("./editors.js").Editor}} Control
 */

/** @type {Record<string, EditorMaker>} By "x-type". */
const EDITORS = {
  bool: boolEditor,
  int: numberEditor,
  float: numberEditor,
  vector: vectorEditor,
  color: colorEditor,
  choice: choiceEditor,
  text: textEditor,
  assets: fileEditor,
  json: jsonEditor,
  world: worldEditor,
  unknown: () => {
    const box = make("input", { readOnly: true });
    return { elements: [box], show: ({ given }) => update(box, { value: asText(given) }) };
  },
};

const FOLDS = ["Camera and picture", "Finishing", "Frames and tiles"]; // As in `isoforge KIND --help`.

export class Form {
  /** @type {Map<string, Control>} */ #controls = new Map();
  #unknown = make("div"); // Parameters that a link has brought, and that the kind does not have.
  #listener;

  /**
   * @param {Kind} kind
   * @param {Kind[]} kinds The parameters that all of them have are folded away.
   * @param {Listener} listener
   */
  constructor(kind, kinds, listener) {
    this.kind = kind;
    this.#listener = listener;
    const own = make("div");
    const folds = FOLDS.map((title) => make("details", {}, make("summary", {}, title)));
    const [pictures, finishing, rest] = folds;
    for (const [name, schema] of Object.entries(kind.schema.properties)) {
      const shared = kinds.every((other) => name in other.schema.properties);
      const fold = schema["x-pictures-only"] ? pictures : schema["x-finishing"] ? finishing : rest;
      if (name === "world") own.prepend(this.#addControl(name, { ...schema, "x-type": "world" }));
      else (shared ? fold : own).append(this.#addControl(name, schema));
    }
    const description = make("p", { className: "quiet" }, kind.description);
    find("form").replaceChildren(description, this.#unknown, own, ...folds);
  }

  /** @type {(name: string, schema: Schema) => HTMLElement} */
  #addControl(name, schema) {
    const [words, type, id] = [name.replaceAll("_", " "), schema["x-type"], `control-${encodeURIComponent(name)}`];
    const error = make("p", { className: "error", id: `${id}-error`, role: "alert" });
    const help = make("p", { className: "help", id: `${id}-help` }, schema.description);
    const presets = Object.entries(this.kind.presets ?? {}).filter(([, preset]) => Object.hasOwn(preset, name));
    const editor = EDITORS[type](schema, {
      name,
      change: (value, continuous) => this.#listener.change({ [name]: value }, continuous ? `control ${name}` : ""),
      reject: (draft) => this.#listener.reject(name, draft),
      upload: this.#listener.upload,
      createWorld: this.#listener.createWorld,
      examples: Object.fromEntries(presets.map(([title, preset]) => [title, preset[name]])),
    });
    const inputs = editor.elements.filter((element) => element.matches("input, select, textarea"));
    inputs.forEach((input, index) => {
      input.id = `${id}-${index}`;
      input.ariaLabel ??= type === "vector" ? `${words} ${(schema["x-parts"] ?? "x,y,z").split(",")[index]}` : words;
      input.setAttribute("aria-describedby", `${error.id} ${help.id}`);
    });
    const label = make("label", { htmlFor: inputs[0].id, title: schema.description }, words);
    const verb = type === "unknown" ? "Remove" : "Reset";
    const reset = iconButton("×", `${verb} ${words}`, () => this.#listener.change({ [name]: undefined }));
    const inputRow = make("div", { className: "inputs" }, ...editor.elements);
    const row = make("div", { className: `control ${type}` }, label, inputRow, reset, error, help);
    row.dataset.param = name;
    this.#controls.set(name, { row, error, editor });
    return row;
  }

  /** @param {Params} params */
  #listUnknown(params) {
    for (const [name, { row }] of this.#controls) {
      if (row.parentElement !== this.#unknown || Object.hasOwn(params, name)) continue;
      row.remove();
      this.#controls.delete(name);
    }
    const schema = {
      "x-type": "unknown",
      description: `It came with the link, and ${this.kind.name} does not take it.`,
    };
    for (const name of Object.keys(params))
      if (!this.#controls.has(name)) this.#unknown.append(this.#addControl(name, schema));
  }

  /**
   * @param {import("./scene.js").Scene} scene
   * @param {Params} effective With the daemon's defaults filled in.
   * @param {Map<string, string>} mistakes By parameter.
   */
  render({ params, drafts }, effective, mistakes) {
    this.#listUnknown(params);
    const range = Object.values(params)
      .flat()
      .map((id) => assets.get(id)?.range)
      .find(Boolean);
    const idle = params.world ? groundParams(this.kind) : ["revision"];
    for (const [name, { row, error, editor }] of this.#controls) {
      const draft = Object.hasOwn(drafts, name) ? drafts[name].texts : undefined;
      const fixed = this.kind.schema.properties[name]?.default;
      row.classList.toggle("given", name in params || draft !== undefined);
      update(row, { hidden: idle.includes(name) && !row.classList.contains("given") });
      editor.show({ given: params[name], effective: fixed ?? effective[name], draft, range });
      const message = nameAssets(mistakes.get(name) ?? "");
      const isNew = message && !error.textContent;
      update(error, { textContent: message });
      if (isNew) this.#scrollTo(row);
    }
  }

  /** @param {HTMLElement} row */
  #scrollTo(row) {
    row.closest("details")?.setAttribute("open", "");
    row.scrollIntoView({ block: "nearest" });
  }

  /** @param {string} name */
  reveal(name) {
    const row = this.#controls.get(name)?.row;
    if (!row) return;
    this.#scrollTo(row);
    /** @type {HTMLElement | null} */ (row.querySelector("input:not([type=range]), select, textarea"))?.focus();
  }
}
