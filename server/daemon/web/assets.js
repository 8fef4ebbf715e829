// The daemon's uploaded files, and how they are named to the user, who never knew them by their hashes.
import { get, request } from "./daemon.js";
import { count, formatBytes } from "./dom.js";

/**
 * @typedef {object} Asset
 * @property {string} id
 * @property {string} type
 * @property {string | null} name
 * @property {number} bytes
 * @property {number[]} [range]
 * @property {number[]} [dimensions]
 * @property {number} [triangles]
 * @property {number} [particles]
 */

const ID = /^[0-9a-f]{64}$/;
const SHORT_ID_LENGTH = 6;

/** @type {Map<string, Asset>} */
export const assets = new Map();
/** @type {Map<string | null, Set<string>>} */
const idsByName = new Map();
const lookedUp = new Set();

/** Its `revision` counts the changes, each of which is a "change" event. */
export const catalog = Object.assign(new EventTarget(), { revision: 0 });

/** @param {Asset[]} list */
export function register(list) {
  for (const asset of list) {
    idsByName.get(assets.get(asset.id)?.name ?? null)?.delete(asset.id);
    idsByName.set(asset.name, (idsByName.get(asset.name) ?? new Set()).add(asset.id));
    assets.set(asset.id, asset);
  }
  catalog.revision++;
  catalog.dispatchEvent(new Event("change"));
}

export async function loadAssets() {
  for (let cursor = ""; cursor !== null;) {
    const page = await get(`/v1/assets?limit=1000${cursor && `&cursor=${encodeURIComponent(cursor)}`}`);
    register(page.assets.filter((/** @type {Asset} */ { id }) => !assets.has(id)));
    cursor = page.next;
  }
}

/** @param {string[]} ids Of files that another client may have uploaded since the list was loaded. */
export async function lookUpAssets(ids) {
  const unknown = ids.filter((id) => ID.test(id) && !assets.has(id) && !lookedUp.has(id));
  for (const id of unknown) lookedUp.add(id);
  if (unknown.length) await loadAssets();
}

/** @type {(file: File, signal: AbortSignal) => Promise<Asset>} */
export async function upload(file, signal) {
  const path = `/v1/assets?name=${encodeURIComponent(file.name)}`;
  return { ...(await (await request(path, { method: "POST", body: file, signal })).json()), name: file.name };
}

/** @param {string} id Files of one name are told apart by the start of their ids. */
export function assetName(id) {
  const [asset, short] = [assets.get(id), id.slice(0, SHORT_ID_LENGTH)];
  if (!asset?.name) return ID.test(id) ? `${asset ? "unnamed" : "unknown"} file (${short})` : id;
  return idsByName.get(asset.name)?.size === 1 ? asset.name : `${asset.name} (${short})`;
}

/** @param {string} id */
export function assetSummary(id) {
  const { dimensions, triangles, particles, bytes } = assets.get(id) ?? {};
  if (bytes === undefined) return "";
  const content =
    dimensions?.join("×") ?? (triangles ? count(triangles, "triangle") : count(particles ?? 0, "particle"));
  return `${content} · ${formatBytes(bytes)}`;
}

/** @param {string} message From the daemon, which writes for programmers. */
export const nameAssets = (message) =>
  message
    .replace(/there is no asset "?([^";]+).*/g, "$1 is not on this daemon; remove it, or upload it again")
    .replace(/ \(see POST \/v1\/assets\)/g, "")
    .replace(/(?:asset )?\b([0-9a-f]{64})\b/g, (_, id) => assetName(id));
