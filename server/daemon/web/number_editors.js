// The editors for numbers and vectors. Their boxes are text boxes, since a number box hides what it cannot parse.
import { make, update } from "./dom.js";
import { asText, fill, take } from "./editors.js";

/**
 * @typedef {import("./daemon.js").Schema} Schema
 * @typedef {import("./editors.js").EditorMaker} EditorMaker
 */

const WIDEST_PLAIN_SLIDER = 1000;
const SLIDER_STEPS = 200;

/** @type {(value: number, digits: number) => number} */
const round = (value, digits) => (Number.isInteger(value) ? value : Number(value.toPrecision(digits)));

/** @type {(text: string, limits: Schema) => number} Throws unless the text is one number within the limits. */
function parseNumber(text, { type, minimum, maximum }) {
  if (/^[-+]?[1-9]\d{0,2}(,\d{3})+$/.test(text))
    throw new Error(`“${text}” could be read in two ways. Leave out the comma, or write a point.`);
  const plain = text.replace(",", ".").replace("−", "-");
  if (!/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(plain)) throw new Error(`“${text}” is not a number.`);
  const value = Number(plain);
  if (value >= minimum && value <= maximum && (type !== "integer" || Number.isInteger(value))) return value;
  const [low, high] = [minimum, maximum].map((limit) => round(limit, 6));
  throw new Error(`This must be a ${type === "integer" ? "whole " : ""}number from ${low} to ${high}.`);
}

/** @type {(value: number, steps: number, limits: Schema) => number} A step is 1, or a unit of the second digit. */
function stepNumber(value, steps, { type, minimum, maximum }) {
  const unit = type === "integer" ? 1 : Math.min(10 ** (Math.floor(Math.log10(Math.abs(value) || 1)) - 1), 1);
  const stepped = Number((value + steps * unit).toPrecision(15));
  return Math.min(Math.max(Math.abs(stepped) < unit * 1e-9 ? 0 : stepped, minimum), maximum);
}

/**
 * Boxes for the parts of one value. An empty box stands for its grey, effective part.
 * @param {number} count
 * @param {Schema} limits
 * @param {import("./editors.js").Host} host
 */
function numberBoxes(count, limits, host) {
  /** @type {unknown[]} */
  let effectiveParts = [];
  const inputMode = limits.minimum >= 0 ? "decimal" : "text"; // A phone's number pad may have no minus.
  const boxes = Array.from({ length: count }, () =>
    make("input", { className: "number", role: "spinbutton", inputMode, autocomplete: "off", spellcheck: false }),
  );
  /** @type {(text: string, index: number) => number} */
  const parsePart = (text, index) => {
    if (!text && typeof effectiveParts[index] !== "number") throw new Error("Fill in every box, or none.");
    return parseNumber(text || String(effectiveParts[index]), limits);
  };
  /** @type {(adjust?: (part: number, index: number) => number) => void} */
  const apply = (adjust) => {
    const texts = boxes.map(take);
    if (!adjust && !texts.some(Boolean)) return host.change(undefined);
    let parts;
    try {
      parts = texts.map(parsePart).map(adjust ?? Number);
    } catch (failure) {
      return host.reject({ texts, message: Object(failure).message });
    }
    host.change(count === 1 ? parts[0] : parts, adjust !== undefined);
  };
  boxes.forEach((box, index) => {
    box.onchange = () => apply();
    box.onkeydown = (event) => {
      if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
      event.preventDefault();
      if (!box.value && typeof effectiveParts[index] !== "number") return;
      const steps = (event.key === "ArrowUp" ? 1 : -1) * (event.shiftKey ? 10 : 1);
      apply((part, other) => (other === index ? stepNumber(part, steps, limits) : part));
    };
  });

  /** @param {import("./editors.js").Shown} shown */
  function show({ given, effective, draft }) {
    const parts = (/** @type {any} */ value) =>
      boxes.map((_, i) => (count > 1 && Array.isArray(value) ? value[i] : value));
    effectiveParts = parts(effective);
    parts(given).forEach((part, index) => {
      const grey = effectiveParts[index];
      const placeholder = typeof grey === "number" ? String(round(grey, Math.abs(grey) < 1 ? 3 : 4)) : "auto";
      fill(boxes[index], draft?.[index] ?? asText(part));
      update(boxes[index], { placeholder, ariaValueText: boxes[index].value || placeholder });
    });
  }
  return { elements: boxes, show };
}

/** @type {EditorMaker} */
export function numberEditor(schema, host) {
  const whole = schema["x-type"] === "int";
  const box = numberBoxes(1, schema, host);
  const narrow = schema.maximum - schema.minimum <= WIDEST_PLAIN_SLIDER;
  const span = schema["x-slider"] ?? (narrow ? { min: schema.minimum, max: schema.maximum } : null);
  const [toSlider, fromSlider] = span?.log ? [Math.log, Math.exp] : [Number, Number];
  const slider = make("input", { type: "range" });
  slider.oninput = () => {
    const exact = fromSlider(Number(take(slider)));
    host.change(whole ? Math.round(exact) : round(exact, span ? 3 : 12), true);
  };
  return {
    elements: [slider, ...box.elements],
    show(shown) {
      box.show(shown);
      // A number with no span of its own, and no fixed default, is a level among the chosen file's values.
      const ends = span ? [span.min, span.max] : "default" in schema || whole ? undefined : shown.range;
      slider.hidden = !ends;
      if (!ends) return;
      const [min, max] = ends.map(toSlider);
      const step = whole && !span.log ? 1 : (max - min) / SLIDER_STEPS;
      update(slider, { min: String(min), max: String(max), step: String(step) });
      const value = shown.given ?? shown.effective ?? ends[0];
      // Rounding must not pull the thumb back from where a key has put it.
      if (!whole || Math.round(fromSlider(slider.valueAsNumber)) !== value)
        update(slider, { value: String(toSlider(value)) });
      update(slider, { ariaValueText: box.elements[0].ariaValueText ?? "" });
    },
  };
}

/** @type {EditorMaker} */
export function vectorEditor(schema, host) {
  const { maxItems, items } = schema.anyOf?.[0] ?? schema;
  return numberBoxes(maxItems, items, host);
}
