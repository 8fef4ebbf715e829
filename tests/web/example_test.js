// client/js/example.html, from the packed package in SITE, on an origin of its own and with only a ticket.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { test } from "node:test";
import { browser, url } from "./browser.js";
import { api, closeAll, issueTicket, join, reach } from "./players.js";

const site = createServer(async (request, reply) => {
  const body = await readFile(process.env.SITE + request.url).catch(() => null);
  reply.writeHead(body ? 200 : 404, { "Content-Type": request.url.endsWith(".js") ? "text/javascript" : "text/html" });
  reply.end(body);
});
await new Promise((resolve) => site.listen(0, "127.0.0.1", resolve));

const page = await browser.newPage({ viewport: { width: 96, height: 64 } });
page.setDefaultTimeout(Number(process.env.PATIENCE) * 1000);
const faults = [];
page.on("pageerror", (error) => faults.push(error.stack));
page.on("console", (message) => /THREE\.|WebGL:/.test(message.text()) && faults.push(message.text()));

// three.js tells its developer tools of each renderer, which shows the test what is drawn and from where.
await page.addInitScript(() => {
  globalThis.__THREE_DEVTOOLS__ = new EventTarget();
  globalThis.__THREE_DEVTOOLS__.addEventListener("observe", ({ detail: renderer }) => {
    const render = renderer.render?.bind(renderer);
    if (!render) return;
    renderer.render = (scene, camera) => {
      render(scene, camera);
      const [gl, pixel] = [renderer.getContext(), new Uint8Array(4)];
      gl.readPixels(48, 2, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
      Object.assign(globalThis, { camera, underfoot: [...pixel] });
    };
  });
});
const until = (condition) => page.waitForFunction(`globalThis.camera && (${condition})`);

await test("a player walks, digs, undoes, and sees what another paints and digs", async () => {
  // Level ground at a height of 16, in one chunk's layer.
  await api("PUT", "/v1/worlds/valley", { params: { height_penalty: 1000, ground_height: 16.5, octaves: 1 } });
  const other = await join({ params: { world: "valley", size: 32 } });
  const hash = new URLSearchParams({ daemon: url, token: (await issueTicket("valley")).token });
  await page.goto(`http://127.0.0.1:${site.address().port}/node_modules/isoforge/example.html#${hash}`);
  await until("underfoot[1] > underfoot[0] && underfoot[1] > 1.3 * underfoot[2]");

  await page.keyboard.down("KeyW");
  await until("camera.position.z < -1");
  await page.keyboard.up("KeyW");
  await until("Math.abs(camera.position.y - 20.5) < 0.1");

  await other.edit({ op: "paint", material: "snow", center: [0, 16, 0], radius: 100 });
  await until("Math.min(...underfoot) > 180");

  await page.mouse.click(48, 32);
  await until("document.pointerLockElement");
  await page.evaluate("void camera.rotation.set(-Math.PI / 2, 0, 0)");
  await page.mouse.down();
  await reach(other, 2);
  await until("camera.position.y < 17.5");
  await page.keyboard.press("KeyZ");
  await reach(other, 3);
  await until("camera.position.y > 20");
  const { changes } = await api("GET", "/v1/worlds/valley/edits");
  assert.equal(changes[1].edits[0].op, "dig");
  assert.deepEqual(faults, []);
});

closeAll();
site.close();
await browser.close();
