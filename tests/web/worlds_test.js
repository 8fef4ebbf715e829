// The inspector and two other viewers, in one world.
import assert from "node:assert/strict";
import { test } from "node:test";
import { browser, difference, faults, Inspector, measureStl, runCommand, token, url } from "./browser.js";
import { api, closeAll, fingerprint, issueTicket, join, reach } from "./players.js";

const WINDOW = { size: [64, 48, 64], origin: [1000, 0, -500] };
const CAMERA = "eye=[32,100,60]&target=[32,24,32]"; // From above, so that no cut wall is in a picture.
const user = await Inspector.create();
const { page, button, control, param, text } = user;
const others = [];

const changes = async () => (await api("GET", "/v1/worlds/quarry/edits")).changes;
const triangles = (stream) => [...stream.meshes.values()].reduce((sum, { indices }) => sum + indices.length / 3, 0);

/** Waits until all three show this revision, and checks that they and the exports agree. */
async function assertAllShow(revision) {
  await page.locator("#curl", { hasText: `"revision":${revision}` }).waitFor({ state: "attached" });
  await Promise.all(others.map((other) => reach(other, revision)));
  assert.equal(fingerprint(others[0]), fingerprint(others[1]));
  const [shown, exported] = [await user.measureView(), measureStl(runCommand(await text("curl")))];
  assert.deepEqual([shown.triangles, exported.triangles], [triangles(others[0]), triangles(others[0])]);
  assert.ok(Math.abs(exported.area / shown.area - 1) < 1e-5);
}

/** Presses the brush at each of these distances from the middle of the stage, in one drag. */
async function stroke(...offsets) {
  const { x, y, width, height } = await page.locator("#stage").boundingBox();
  for (const [index, offset] of offsets.entries()) {
    const revision = others[0].revision + 1;
    await page.mouse.move(x + width / 2 + offset, y + height / 2);
    if (index === 0) await page.mouse.down();
    await reach(others[0], revision);
  }
  await page.mouse.up();
}

await test("it stores the terrain on the screen as a world, which looks the same", async () => {
  await page.addInitScript((secret) => sessionStorage.setItem("token", secret), token);
  const place = new URLSearchParams(Object.entries(WINDOW).map(([name, value]) => [name, JSON.stringify(value)]));
  await page.goto(`${url}/#kind=terrain&format=stl&seed=5&height_penalty=0.1&${CAMERA}&${place}`);
  const before = await user.look();
  assert.ok(await page.locator("#sculpting").isHidden());
  assert.deepEqual(await control("world").locator("option").allTextContents(), ["none"]);
  await page.getByLabel("Name of a new world").fill("no good");
  await button("Create").click();
  await user.notice("world").waitFor();
  await page.getByLabel("Name of a new world").fill("quarry");
  await button("Create").click();
  await button("Dig").waitFor();
  assert.deepEqual(
    [await param("world"), await param("seed"), await control("seed").isHidden()],
    ["quarry", null, true],
  );
  assert.ok(difference(before, await user.look()) < 0.01);
  assert.equal((await api("GET", "/v1/worlds/quarry")).params.seed, 5);
});

await test("each of three viewers digs, and sees the others' work", async () => {
  const params = { world: "quarry", ...WINDOW };
  others.push(await join({ params, encoding: "plain" }));
  others.push(await join({ params }, { token: (await issueTicket("quarry")).token }));
  const prints = new Set([fingerprint(others[0])]);
  const [eye, [ground]] = [await param("eye"), await others[0].heights([[1032, -468]])];

  await button("Dig").click();
  await stroke(0);
  await assertAllShow(1);
  prints.add(fingerprint(others[0]));
  const [{ op, center }] = (await changes())[0].edits;
  assert.ok(op === "dig" && Math.hypot(...center.map((part, axis) => part - ground.position[axis])) < 4, `${center}`);
  assert.equal(await param("eye"), eye);

  for (const [index, other] of others.entries()) {
    await assertAllShow(await other.edit({ op: "dig", center: [1012 + 40 * index, 24, -480], radius: 8 }));
    prints.add(fingerprint(others[0]));
  }
  assert.equal(prints.size, 4);
});

await test("it paints as the daemon does, and takes a whole stroke back", async () => {
  const [before, bare] = [await user.look(), fingerprint(others[0])];
  await button("Paint").click();
  await page.getByLabel("Material").selectOption("snow");
  await stroke(-60, -20, 40);
  await assertAllShow(6);
  const painted = await user.look();
  assert.ok(difference(before, painted) > 0.03);
  await button("Picture").click();
  await page.locator("#picture").waitFor();
  assert.ok(difference(painted, await user.look()) < 0.05);
  await button("Mesh").click();

  await page.keyboard.press("Control+z");
  await assertAllShow(9);
  assert.equal(fingerprint(others[0]), bare);
});

await test("a stroke is made after the connection was lost, and the world opens again from the list", async () => {
  await page.evaluate(() => globalThis.instruments.disconnect());
  await button("Flatten").click();
  await stroke(20);
  await assertAllShow(10);
  await control("world").locator("select").selectOption("");
  await control("seed").waitFor();
  await user.type("seed", "8");
  await control("world").locator("select").selectOption("quarry");
  await assertAllShow(10);
  await user.type("revision", "2");
  await page.locator("#sculpting").waitFor({ state: "hidden" });
  assert.deepEqual([...faults, ...(await page.locator(".notice.error").allTextContents())], []);
});

closeAll();
await browser.close();
