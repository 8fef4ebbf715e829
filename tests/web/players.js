// Viewers in Node, and the daemon's routes for worlds.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import WebSocket from "ws";
import { Stream } from "../../client/js/isoforge.js";

const { ISOFORGE_URL: url, ISOFORGE_TOKEN: token } = process.env;
const opened = [];

export async function api(method, path, json) {
  const headers = { Authorization: `Bearer ${token}` };
  const reply = await fetch(url + path, { method, headers, body: json && JSON.stringify(json) });
  const text = await reply.text();
  assert.ok(reply.ok, text);
  return text && JSON.parse(text);
}

export const issueTicket = (world, may = "edit") => api("POST", `/v1/worlds/${world}/tickets`, { may, seconds: 3600 });

export function connect(options) {
  opened.push(new Stream(url, { token, WebSocket, ...options }));
  return opened.at(-1);
}

export const closeAll = () => opened.splice(0).forEach((stream) => stream.close());

/** A viewer that has all of its subscription. */
export async function join(subscription, options) {
  const stream = connect(options);
  await stream.subscribe(subscription);
  await stream.settled();
  return stream;
}

/** Waits for an event whose value passes a test. */
export const next = (stream, type, passes = () => true) =>
  new Promise((resolve) => {
    const stop = stream.on(type, (value) => passes(value) && (stop(), resolve(value)));
  });

/** Waits until a viewer shows all of a revision, or of a later one. */
export async function reach(stream, revision) {
  if (stream.revision < revision) await next(stream, "commit", (commit) => commit.revision >= revision);
  await stream.settled();
}

/** Of the positions, triangles and paint that a viewer shows. */
export function fingerprint(stream) {
  const hash = createHash("sha256");
  for (const key of [...stream.meshes.keys()].sort()) {
    const { positions, indices, channels } = stream.meshes.get(key);
    for (const part of [key, positions, indices, ...channels.filter(Boolean)]) hash.update(part);
  }
  return hash.digest("hex");
}
