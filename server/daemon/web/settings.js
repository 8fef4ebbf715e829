// What the user has chosen, kept in the URL's fragment: #kind=terrain&seed=7&size=[128,64,128]

/**
 * @typedef {object} Settings
 * @property {string} kind
 * @property {string} as "mesh" or "image"; empty for the kind's best.
 * @property {string} steering "orbit" or "fly"; empty for orbit.
 * @property {import("./daemon.js").Params} params Only those that the user gave.
 */

/** @param {string} text */
function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/**
 * @param {string} url
 * @returns {Settings}
 */
export function readSettings(url) {
  const {
    kind = "",
    as = "",
    steering = "",
    ...texts
  } = Object.fromEntries(new URLSearchParams(new URL(url).hash.slice(1)));
  const params = Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, parse(text)]));
  return { kind, as, steering, params };
}

let writing = 0;

/**
 * Browsers limit how often a page may change its URL, so this waits for a pause.
 * @param {Settings} settings
 */
export function writeSettings({ params, ...choices }) {
  const spell = (/** @type {unknown} */ value) =>
    encodeURIComponent(typeof value === "string" ? value : JSON.stringify(value)).replace(
      /%5B|%5D|%2C|%3A/g,
      decodeURIComponent,
    );
  const pairs = Object.entries({ ...choices, ...params }).filter(([, value]) => value !== "");
  const fragment = pairs.map((pair) => pair.map(spell).join("=")).join("&");
  clearTimeout(writing);
  writing = setTimeout(() => history.replaceState(null, "", `#${fragment}`), 200);
}
