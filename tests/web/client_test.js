// client/js in Node. tests/api/test_javascript.py starts the daemon.
import assert from "node:assert/strict";
import { test } from "node:test";
import WebSocket from "ws";
import { Stream } from "../../client/js/isoforge.js";
import { api, closeAll, connect, fingerprint, issueTicket, join, next, reach } from "./players.js";

const GROUND = { size: 48, ground_height: 24, height_penalty: 0.05 };
const dig = (x) => ({ op: "dig", center: [x, 24, 24], radius: 9 });
const check = (name, body) => test(name, () => body().finally(closeAll));

async function createWorld(world) {
  await api("PUT", `/v1/worlds/${world}`, { params: GROUND });
  return { params: { world, size: 48 } };
}

/** A socket that is cut in place of the next message of type `Flaky.loses`, which the client then never sees. */
class Flaky extends WebSocket {
  static loses = "";
  #cut = false;
  emit(event, ...rest) {
    if (event === "message" && !rest[1] && JSON.parse(rest[0]).type === Flaky.loses) {
      [Flaky.loses, this.#cut] = ["", true];
      this.terminate();
    }
    return event === "message" && this.#cut ? false : super.emit(event, ...rest);
  }
}

await check("the commits add up to what is shown, through changes and a new subscription", async () => {
  const stream = connect();
  const shown = new Set();
  stream.on("commit", ({ removed, added }) => {
    for (const mesh of removed) assert.ok(shown.delete(mesh));
    for (const mesh of added) shown.add(mesh);
  });
  stream.subscribe({ params: GROUND, view_distance: 200, lod: true });
  stream.view({ eye: [500, 30, 0] });
  const scenes = await Promise.all([1, 2, 3].map((seed) => stream.set({ seed })));
  await stream.settled();
  assert.equal(scenes[2].params.seed, 3);
  assert.ok([...shown].every(({ origin }) => origin[0] > 0));
  await stream.subscribe({ params: GROUND });
  await stream.settled();
  assert.ok(shown.size > 0 && shown.size === stream.meshes.size);
  assert.equal(fingerprint(stream), fingerprint(await join({ params: GROUND, encoding: "plain" })));
});

await check("a refusal names its parameter, and the stream goes on", async () => {
  const stream = await join({ params: GROUND });
  await assert.rejects(stream.set({ octaves: -1 }), { name: "Problem", status: 400, param: "octaves" });
  await assert.rejects(stream.edit({ op: "melt" }), { status: 400, param: "edits[0].op" });
  await assert.rejects(stream.undo(), /no change to undo/);
  assert.equal((await stream.set({ seed: 4 })).params.seed, 4);
});

await check("a wrong token, a wrong URL and a closed stream each say so", async () => {
  await assert.rejects(connect({ token: "wrong" }).subscribe({}), { status: 401 });
  assert.throws(() => new Stream("ws://127.0.0.1", { WebSocket }), /starts with http/);
  const stream = connect();
  const subscribed = stream.subscribe({});
  stream.close();
  await assert.rejects(subscribed, /closed/);
  await assert.rejects(stream.settled(), /closed/);
});

await check("an edit and an undo whose replies are lost are each made once", async () => {
  const subscription = await createWorld("lossy");
  const stream = await join(subscription, { WebSocket: Flaky });
  Flaky.loses = "edited";
  assert.deepEqual(await Promise.all([stream.edit(dig(10)), stream.edit(dig(30))]), [1, 2]);
  Flaky.loses = "edited";
  assert.equal(await stream.undo(), 3);
  await reach(stream, 3);
  assert.equal((await api("GET", "/v1/worlds/lossy")).revision, 3);
  assert.equal(fingerprint(stream), fingerprint(await join({ params: { ...GROUND, edits: [dig(10)] } })));
});

await check("with no world, the parameters and the strokes outlast the connection, and queries see them", async () => {
  const stream = await join({ params: GROUND }, { WebSocket: Flaky });
  await stream.set({ seed: 9 });
  const [before] = await stream.heights([[10, 24]]);
  const hole = { op: "dig", center: before.position, radius: 6 };
  await Promise.all([stream.edit(hole), stream.edit(dig(30)), stream.undo()]);
  Flaky.loses = "edited";
  assert.equal(await stream.edit(dig(40)), 4);
  await reach(stream, 4);
  const expected = await join({ params: { ...GROUND, seed: 9, edits: [hole, dig(40)] } });
  assert.equal(fingerprint(stream), fingerprint(expected));
  const [after] = await stream.rays([[10, 100, 24, 0, -1, 0]]);
  assert.ok(Math.abs(before.position[1] - after.position[1] - 6) < 0.5);
  assert.deepEqual(await stream.rays([[10, 100, 24, 0, -1, 0]], { max_distance: 5 }), [null]);
});

await check("a ticket edits and queries until it is revoked, and a function brings the next", async () => {
  const subscription = await createWorld("ticketed");
  const tickets = [];
  const renew = async () => tickets[tickets.push(await issueTicket("ticketed")) - 1].token;
  const once = await join(subscription, { token: await renew() });
  const renewing = await join(subscription, { token: renew });
  assert.equal(await once.edit(dig(10)), 1);
  assert.equal((await once.heights([[1, 2]]))[0].position[2], 2);

  const losses = Promise.all([once, renewing].map((stream) => next(stream, "connection")));
  for (const { id } of [...tickets]) await api("DELETE", `/v1/worlds/ticketed/tickets/${id}`);
  await losses;
  await assert.rejects(once.edit(dig(20)), { status: 401 });
  assert.equal(await renewing.edit(dig(20)), 2);
  await renewing.settled();
  assert.equal(renewing.revision, 2);
  const watcher = await join(subscription, { token: (await issueTicket("ticketed", "view")).token });
  await assert.rejects(watcher.edit(dig(30)), { status: 403 });
});

await check("other kinds come as whole frames, as moved vertices or as pictures", async () => {
  const balls = await join({ kind: "metaballs", params: { count: 3, width: 32, height: 32 }, as: "image" });
  assert.deepEqual([...(await next(balls, "commit")).picture.subarray(0, 2)], [0xff, 0xd8]);
  const meshes = ["builtin:torus", "builtin:torus"];
  const morph = await join({ kind: "morph", params: { meshes, loop: "repeat" } });
  const { removed, added } = await next(morph, "commit", (commit) => commit.added.length);
  assert.ok(added[0].indices === removed[0].indices && added[0].positions !== removed[0].positions);
});
