// The daemon's REST API, and the token that it may ask for.
import { find } from "./dom.js";

/**
 * @typedef {Record<string, any>} Params
 * @typedef {Record<string, any>} Schema A parameter's JSON Schema.
 * @typedef {object} Kind
 * @property {string} name
 * @property {string} description
 * @property {string[]} formats
 * @property {{properties: Record<string, Schema>}} schema
 * @property {string} best_as
 * @property {boolean} endless
 * @typedef {{name: string, media_type: string, description: string}} Format
 * @typedef {{id: string, type: string, name: string | null, range?: number[]}} Asset
 */

export class Problem extends Error {
  /** @param {{detail: string, param?: string}} problem */
  constructor({ detail, param }) {
    super(detail);
    this.param = param ?? "";
  }
}

export const token = () => sessionStorage.getItem("token");

/**
 * Relative to the page, so that a proxy may put the daemon under a path.
 * @param {string} path
 */
export const locate = (path) => new URL(`.${path}`, location.href);

/** @type {Promise<void> | null} Requests that are refused together share one dialog. */
let asking = null;

function askForToken() {
  const dialog = find("login", HTMLDialogElement);
  return (asking ??= new Promise((resolve) => {
    find("token-error").hidden = token() === null;
    dialog.onclose = () => {
      const input = find("token", HTMLInputElement);
      if (input.validity.valid) sessionStorage.setItem("token", input.value.trim());
      input.value = "";
      asking = null;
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
  const headers = new Headers(token() ? { Authorization: `Bearer ${token()}` } : {});
  const reply = await fetch(locate(path), { ...options, headers }).catch(() => {
    throw new Problem({ detail: "The daemon does not answer." });
  });
  if (reply.ok) return reply;
  if (reply.status !== 401) throw new Problem(await reply.json().catch(() => ({ detail: `HTTP ${reply.status}` })));
  await askForToken();
  return request(path, options);
}

/** @param {string} path */
export const get = async (path) => (await request(path)).json();

/**
 * @param {string} path
 * @param {object} json
 */
export const post = (path, json) => request(path, { method: "POST", body: JSON.stringify(json) });

/**
 * @param {File} file
 * @returns {Promise<Asset>}
 */
export async function upload(file) {
  return (await request(`/v1/assets?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file })).json();
}

/**
 * The shell command that fetches the same file. It names the token's variable, never the token.
 * @param {string} name
 * @param {Params} params
 */
export function curlCommand(name, params) {
  const quote = (/** @type {string} */ text) => `'${text.replaceAll("'", "'\\''")}'`;
  const words = ["curl --fail-with-body -o", name, quote(locate(`/v1/run/${name}`).href)];
  if (token()) words.push('-H "Authorization: Bearer $ISOFORGE_TOKEN"');
  if (Object.keys(params).length) words.push("-d", quote(JSON.stringify(params)));
  return words.join(" ");
}
