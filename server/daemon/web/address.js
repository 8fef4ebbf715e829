// Keeps the scene in the URL's fragment, as in #kind=terrain&seed=7&size=[128,64,128], and in the browser's history.
// What a link does not hold, which is drafts and the other kinds' scenes, goes in the history entry and the session.
import { defaultScene, isPaused, scrolls } from "./scene.js";

/**
 * @typedef {import("./daemon.js").Kind} Kind
 * @typedef {import("./scene.js").Scene} Scene
 */

const WRITE_MILLISECONDS = 400; // Safari allows 100 changes of the URL in 30 seconds.
const TICK_MILLISECONDS = 1000;
const LATEST_TIME = 1e6;

/** @param {string} text */
function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** @param {unknown} value */
function spell(value) {
  const text = typeof value === "string" && parse(value) === value ? value : JSON.stringify(value);
  return encodeURIComponent(text).replace(/%5B|%5D|%2C|%3A/g, decodeURIComponent);
}

/** @type {(kinds: Kind[], fragment: string) => Scene} */
function readFragment(kinds, fragment) {
  const { kind: name, as, steering, format, span, from, ...texts } = Object.fromEntries(new URLSearchParams(fragment));
  const kind = kinds.find((each) => each.name === name) ?? kinds[0];
  /** @type {(text: string, choices: string[]) => string} */
  const among = (text, choices) => (choices.includes(text) ? text : "");
  const seconds = (/** @type {unknown} */ value) => (Math.abs(Number(value)) <= LATEST_TIME ? Number(value) : 0);
  const entries = Object.entries(texts).map(([key, text]) => [key, key === "time" ? seconds(text) : parse(text)]);
  return {
    ...defaultScene(kind.name),
    params: Object.fromEntries(entries.filter(([, value]) => value !== null)),
    from: seconds(from),
    as: among(as, ["mesh", "image"]),
    steering: among(steering, ["fly"]),
    format: among(format, kind.formats),
    span: among(span, ["moment", "animation"]),
  };
}

/** @type {(kinds: Kind[], scene: Scene) => boolean} Whether the place depends on a clock that is running. */
const travels = (kinds, scene) =>
  !isPaused(scene) && kinds.some((kind) => kind.name === scene.kind && scrolls(kind, scene.params));

/** @type {(kinds: Kind[], scene: Scene) => string} */
function writeFragment(kinds, scene) {
  const { kind, as, steering, format, span, params } = scene;
  const from = travels(kinds, scene) ? Number(scene.from.toFixed(2)) : 0;
  const choices = Object.entries({ kind, as, steering, format, span, from }).filter(([, value]) => value);
  const pairs = [...choices, ...Object.entries(params)];
  return pairs.map(([name, value]) => `${encodeURIComponent(name)}=${spell(value)}`).join("&");
}

/** @type {(kinds: Kind[]) => Scene} */
const currentScene = (kinds) => history.state ?? readFragment(kinds, location.hash.slice(1));

/** @type {(kinds: Kind[]) => Scene[]} The scenes to start with; the last is the URL's. */
export const loadScenes = (kinds) => [...JSON.parse(sessionStorage.getItem("scenes") ?? "[]"), currentScene(kinds)];

/** @param {import("./model.js").Model} model */
export function connectAddress(model) {
  const { kinds } = model;
  let timer = 0;
  /** @type {(method: "pushState" | "replaceState", scene: Scene) => void} */
  const write = (method, scene) => history[method](scene, "", `#${writeFragment(kinds, scene)}`);
  const cancel = () => {
    clearTimeout(timer);
    timer = 0;
  };
  const flush = () => {
    cancel();
    write("replaceState", model.scene);
  };

  model.listen(({ left, continuous }) => {
    if (left) {
      cancel();
      write("replaceState", left);
      write("pushState", model.scene);
    } else if (continuous) {
      timer ||= setTimeout(flush, WRITE_MILLISECONDS);
    } else {
      flush();
    }
  });
  for (const type of ["pointerup", "keyup"]) addEventListener(type, () => timer && flush());
  setInterval(() => travels(kinds, model.scene) && flush(), TICK_MILLISECONDS);
  addEventListener("popstate", () => model.open(currentScene(kinds))); // A new fragment causes one too.
  addEventListener("pagehide", () => sessionStorage.setItem("scenes", JSON.stringify(model.scenes)));
  flush();
}
