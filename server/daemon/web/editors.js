// One editor for each type of parameter, made from its JSON Schema.
import { make } from "./dom.js";

/**
 * @typedef {import("./daemon.js").Schema} Schema
 * @typedef {object} Host
 * @property {(value: unknown) => void} change Undefined restores the default.
 * @property {(message: string) => void} complain
 * @property {(files: File[]) => void} upload
 * @property {Map<string, import("./daemon.js").Asset>} assets
 * @typedef {object} Editor
 * @property {HTMLElement[]} elements
 * @property {(given: any, inForce: any, range?: number[]) => void} show `given` is undefined unless the user chose
 *   the value. `range` is that of the values in the chosen asset.
 * @typedef {(schema: Schema, host: Host) => Editor} EditorMaker
 */

const WIDEST_PLAIN_SLIDER = 1000;
const SLIDER_STEPS = 200;

/** @type {(value: number, digits: number) => number} */
const round = (value, digits) => (Number.isInteger(value) ? value : Number(value.toPrecision(digits)));

/** @type {(input: HTMLInputElement | HTMLTextAreaElement, text: string) => void} Leaves alone what is being typed. */
function fill(input, text) {
  if (document.activeElement !== input) input.value = text;
}

/** @type {(input: HTMLInputElement, given: unknown, inForce: unknown) => void} */
function showNumber(input, given, inForce) {
  fill(input, given === undefined ? "" : String(given));
  input.placeholder = typeof inForce === "number" ? String(round(inForce, Math.abs(inForce) < 1 ? 3 : 4)) : "auto";
}

/** @type {EditorMaker} */
function numberEditor(schema, host) {
  const whole = schema["x-type"] === "int";
  const box = make("input", { type: "number", step: whole ? "1" : "any" });
  box.onchange = () => host.change(box.value === "" ? undefined : box.valueAsNumber);
  const narrow = schema.maximum - schema.minimum <= WIDEST_PLAIN_SLIDER;
  const span = schema["x-slider"] ?? (narrow ? { min: schema.minimum, max: schema.maximum } : null);
  const [place, value] = span?.log ? [Math.log, Math.exp] : [Number, Number];
  const slider = make("input", { type: "range" });
  slider.oninput = () => {
    const exact = value(slider.valueAsNumber);
    host.change(whole ? Math.round(exact) : round(exact, span ? 3 : 6));
  };
  return {
    elements: [slider, box],
    show(given, inForce, range) {
      showNumber(box, given, inForce);
      // A number with no span of its own, and no fixed default, is a level among the chosen asset's values.
      const ends = span ? [span.min, span.max] : "default" in schema ? undefined : range;
      slider.hidden = !ends;
      if (!ends) return;
      const [min, max] = ends.map(place);
      Object.assign(slider, { min, max, step: whole && !span?.log ? 1 : (max - min) / SLIDER_STEPS });
      fill(slider, String(place(given ?? inForce ?? ends[0])));
      slider.ariaValueText = box.value || box.placeholder;
    },
  };
}

/** @type {EditorMaker} */
function vectorEditor(_, host) {
  const boxes = [0, 1, 2].map(() => make("input", { type: "number", step: "any" }));
  const partOf = (/** @type {any} */ vector, /** @type {number} */ axis) =>
    Array.isArray(vector) ? vector[axis] : vector;
  for (const box of boxes) {
    box.onchange = () =>
      host.change(
        boxes.some((each) => each.value) ? boxes.map((each) => Number(each.value || each.placeholder) || 0) : undefined,
      );
  }
  return {
    elements: boxes,
    show: (given, inForce) => boxes.forEach((box, axis) => showNumber(box, partOf(given, axis), partOf(inForce, axis))),
  };
}

/** @type {EditorMaker} */
function boolEditor(_, host) {
  const box = make("input", { type: "checkbox", onchange: () => host.change(box.checked) });
  return { elements: [box], show: (given, inForce) => (box.checked = given ?? inForce) };
}

/** @type {EditorMaker} */
function choiceEditor(schema, host) {
  const options = [...("default" in schema ? [] : [""]), ...schema.enum].map(
    (name) => new Option(name || "default", name),
  );
  const list = make("select", { onchange: () => host.change(list.value || undefined) }, ...options);
  return { elements: [list], show: (given) => (list.value = given ?? schema.default ?? "") };
}

/** @type {EditorMaker} */
function textEditor(_, host) {
  const box = make("input", { placeholder: "auto", onchange: () => host.change(box.value.trim() || undefined) });
  return { elements: [box], show: (given) => fill(box, String(given ?? "")) };
}

/** @type {EditorMaker} */
function colorEditor(schema, host) {
  const text = textEditor(schema, host);
  const well = make("input", { type: "color", oninput: () => host.change(well.value) });
  return {
    elements: [well, ...text.elements],
    show(given, inForce) {
      text.show(given, inForce);
      well.value = /^#[0-9a-f]{6}/i.exec(inForce)?.[0] ?? "#808080";
    },
  };
}

/** @type {EditorMaker} */
function jsonEditor(_, host) {
  const box = make("textarea", { rows: 1, placeholder: "JSON", spellcheck: false });
  box.onchange = () => {
    try {
      host.change(box.value.trim() ? JSON.parse(box.value) : undefined);
    } catch (failure) {
      host.complain(/** @type {Error} */ (failure).message);
    }
  };
  let shown = "";
  return {
    elements: [box],
    show(given) {
      const text = JSON.stringify(given, null, 1) ?? "";
      if (text !== shown) Object.assign(box, { value: text, rows: text ? 8 : 1 }); // Else keep a draft with a mistake.
      shown = text;
    },
  };
}

/**
 * Ids as an `assets` parameter wants them, with older ones kept where there would be too few.
 * @type {(schema: Schema, ids: string[], older?: string | string[]) => string | string[]}
 */
export function assetsValue(schema, ids, older = []) {
  if (schema.type === "string") return ids[ids.length - 1];
  const spares = [...(schema["x-names"] ?? []).slice(0, 1), ...[older].flat()];
  return [...spares, ...ids].slice(-Math.max(ids.length, schema.minItems ?? 1));
}

/** @type {EditorMaker} */
function assetsEditor(schema, host) {
  /** @type {string[]} */
  let ids = [];
  const choose = (/** @type {string[]} */ chosen) =>
    host.change(chosen.length ? assetsValue({ type: schema.type }, chosen) : undefined);
  const label = (/** @type {string} */ id) => host.assets.get(id)?.name || id;
  const chips = make("ul", { className: "chips" });
  const list = make("select", { onchange: () => list.value && choose([...ids, list.value]) });
  const picker = make("input", { type: "file", hidden: true, multiple: schema.type !== "string" });
  picker.onchange = () => {
    host.upload([...(picker.files ?? [])]);
    picker.value = "";
  };
  const chip = (/** @type {string} */ id, /** @type {number} */ index) => {
    const onclick = () => choose(ids.filter((_, other) => other !== index));
    const remove = make("button", { className: "plain", ariaLabel: `Remove ${label(id)}`, onclick }, "×");
    return make("li", { title: label(id) }, make("span", {}, label(id)), remove);
  };
  let shown = "";
  return {
    elements: [chips, list, make("button", { onclick: () => picker.click() }, "Upload…"), picker],
    show(given) {
      ids = [given ?? []].flat().map(String);
      list.value = "";
      if (shown === (shown = [host.assets.size, ...ids].join())) return;
      const stored = [...host.assets.values()].filter((asset) => asset.type === schema["x-asset"]).map(({ id }) => id);
      chips.replaceChildren(...ids.map(chip));
      list.replaceChildren(
        new Option("Add…", ""),
        ...[...(schema["x-names"] ?? []), ...stored].map((id) => new Option(label(id), id)),
      );
    },
  };
}

/** @type {Record<string, EditorMaker>} By "x-type". */
export const editors = {
  bool: boolEditor,
  int: numberEditor,
  float: numberEditor,
  vector: vectorEditor,
  color: colorEditor,
  choice: choiceEditor,
  text: textEditor,
  assets: assetsEditor,
  json: jsonEditor,
};
