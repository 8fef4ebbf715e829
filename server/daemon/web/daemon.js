// The daemon's REST API, and the token that it may ask for.
import { find } from "./dom.js";
import { Problem } from "./isoforge.js";

/**
 * @typedef {Record<string, any>} Params
 * @typedef {Record<string, any>} Schema A parameter's JSON Schema.
 * @typedef {object} Kind
 * @property {string} name
 * @property {string} description
 * @property {string[]} formats
 * @property {{properties: Record<string, Schema>, required: string[]}} schema
 * @property {Record<string, Params>} [presets]
 * @property {string[]} [materials]
 * @property {string} best_as
 * @property {boolean} endless
 * @typedef {{picture: boolean, animated: boolean, folder: boolean}} FormatTraits
 * @typedef {{name: string, media_type: string, description: string} & FormatTraits} Format
 */

export const token = () => sessionStorage.getItem("token");

/**
 * Relative to the page, so that a proxy may put the daemon under a path.
 * @param {string} path
 */
export const locate = (path) => new URL(`.${path}`, location.href);

/** @type {Promise<void> | null} Requests that are refused together share one dialog. */
let login = null;

function askForToken() {
  const dialog = find("login", HTMLDialogElement);
  return (login ??= new Promise((resolve) => {
    find("token-error").hidden = token() === null;
    dialog.onclose = () => {
      const input = find("token", HTMLInputElement);
      if (input.validity.valid) sessionStorage.setItem("token", input.value.trim());
      input.value = "";
      login = null;
      resolve();
    };
    dialog.showModal();
  }));
}

/**
 * Throws a Problem unless the request succeeds.
 * @param {string} path
 * @param {RequestInit} [options]
 * @returns {Promise<Response>}
 */
export async function request(path, options) {
  const headers = { ...options?.headers, ...(token() && { Authorization: `Bearer ${token()}` }) };
  const reply = await fetch(locate(path), { ...options, headers }).catch(() => {
    throw new Problem({ detail: "The daemon does not answer." });
  });
  if (reply.ok) return reply;
  if (reply.status !== 401) throw await Problem.of(reply);
  await askForToken();
  return request(path, options);
}

/** @param {string} path */
export const get = async (path) => (await request(path)).json();

/**
 * @param {string} path
 * @param {object} json
 * @param {AbortSignal} [signal]
 */
export const post = (path, json, signal) => request(path, { method: "POST", body: JSON.stringify(json), signal });
