// The editors for simple parameters: switches, choices, text, colours and JSON.
import { make, update } from "./dom.js";
import { equal } from "./scene.js";

/**
 * @typedef {import("./daemon.js").Schema} Schema
 * @typedef {object} Host
 * @property {string} name
 * @property {(value: unknown, continuous?: boolean) => void} change Undefined restores the default.
 * @property {(draft: import("./scene.js").Draft) => void} reject What was typed is no value.
 * @property {(files: File[]) => void} upload
 * @property {(name: string) => Promise<boolean>} createWorld Whether that succeeded.
 * @property {Record<string, unknown>} examples Values that presets give this parameter, by the preset's name.
 * @typedef {object} Shown
 * @property {any} given Undefined unless the user chose a value.
 * @property {any} effective With the daemon's default filled in.
 * @property {string[]} [draft]
 * @property {number[]} [range] Of the values in the chosen file.
 * @typedef {{elements: HTMLElement[], show: (shown: Shown) => void}} Editor
 * @typedef {(schema: Schema, host: Host) => Editor} EditorMaker
 */

const JSON_COLUMNS = 42;
const [FEWEST_ROWS, MOST_ROWS] = [3, 18];

/** @type {WeakMap<HTMLElement, string>} */
const filled = new WeakMap();

/** @type {(box: HTMLInputElement | HTMLTextAreaElement, text: string) => void} Leaves alone what is being typed. */
export function fill(box, text) {
  if (filled.get(box) !== text) box.value = text;
  filled.set(box, text);
}

/** The box that has the focus, if it holds typing that has not been entered. */
export function editedBox() {
  const box = document.activeElement;
  const isBox = box instanceof HTMLTextAreaElement || (box instanceof HTMLInputElement && box.type === "text");
  return isBox && filled.has(box) && filled.get(box) !== box.value ? box : null;
}

/** @type {(box: HTMLInputElement | HTMLTextAreaElement) => string} The next fill() rewrites the box. */
export function take(box) {
  filled.delete(box);
  return box.value.trim();
}

/** @type {(value: unknown) => string} */
export const asText = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

/** @type {EditorMaker} */
export function boolEditor(schema, host) {
  const box = make("input", { type: "checkbox", onchange: () => host.change(box.checked) });
  return {
    elements: [box],
    show: ({ given, effective }) =>
      update(box, {
        checked: (given ?? effective) === true,
        indeterminate: given === undefined && !("default" in schema),
      }),
  };
}

/** @type {EditorMaker} */
export function choiceEditor(schema, host) {
  const names = [...("default" in schema ? [] : [""]), ...schema.enum];
  const options = names.map((name) => new Option(name || "default", name));
  const list = make("select", { onchange: () => host.change(list.value || undefined) }, ...options);
  return { elements: [list], show: ({ given }) => update(list, { value: asText(given ?? schema.default) }) };
}

/** @type {EditorMaker} */
export function textEditor(_, host) {
  const box = make("input", { placeholder: "auto", onchange: () => host.change(take(box) || undefined) });
  return { elements: [box], show: ({ given }) => fill(box, asText(given)) };
}

/** @type {EditorMaker} */
export function colorEditor(schema, host) {
  const text = textEditor(schema, host);
  const well = make("input", { type: "color", oninput: () => host.change(well.value, true) });
  return {
    elements: [well, ...text.elements],
    show(shown) {
      text.show(shown);
      fill(well, /^#[0-9a-f]{6}/i.exec(shown.effective)?.[0] ?? "#808080");
    },
  };
}

/** @type {(value: unknown, indent?: string) => string} Whatever fits on one line stays on one. */
function formatJson(value, indent = "") {
  const line =
    JSON.stringify(value, null, 1)
      ?.replace(/(?<=[[{])\n *|\n *(?=[\]}])/g, "")
      .replace(/\n */g, " ") ?? "";
  if (!value || typeof value !== "object" || indent.length + line.length <= JSON_COLUMNS) return line;
  const [inner, isList] = [`${indent} `, Array.isArray(value)];
  const items = Object.entries(value).map(
    ([key, item]) => `${isList ? "" : `${JSON.stringify(key)}: `}${formatJson(item, inner)}`,
  );
  return `${isList ? "[" : "{"}\n${inner}${items.join(`,\n${inner}`)}\n${indent}${isList ? "]" : "}"}`;
}

/** @type {EditorMaker} */
export function jsonEditor(_, host) {
  const box = make("textarea", { placeholder: "JSON. Ctrl+Enter applies it.", spellcheck: false, wrap: "off" });
  /** @type {{value: unknown, text: string}} The user's own layout is kept for as long as it has the same value. */
  let shown = { value: undefined, text: "" };
  const neededRows = () => Math.min(Math.max(box.value.split("\n").length + 1, FEWEST_ROWS), MOST_ROWS);
  const resize = () => (box.rows = box.value ? neededRows() : 1);
  const apply = () => {
    const text = box.value;
    try {
      shown = { value: JSON.parse(take(box) || "null") ?? undefined, text };
    } catch (failure) {
      return host.reject({ texts: [text], message: `This is not JSON: ${Object(failure).message}` });
    }
    host.change(shown.value);
  };
  Object.assign(box, { oninput: resize, onchange: apply });
  box.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) apply();
  };

  const names = Object.keys(host.examples);
  const options = [new Option("Start from a preset…", ""), ...names.map((name) => new Option(name))];
  const examples = make("select", { ariaLabel: `Load a preset's ${host.name}` }, ...options);
  examples.onchange = () => {
    host.change(host.examples[examples.value]);
    examples.value = "";
  };
  return {
    elements: names.length ? [box, examples] : [box],
    show({ given, draft }) {
      if (given !== shown.value)
        shown = { value: given, text: equal(given, shown.value) ? shown.text : formatJson(given) };
      fill(box, draft?.[0] ?? shown.text);
      resize();
    },
  };
}
