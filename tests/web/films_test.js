// Films as Chromium plays them, and camera paths as the inspector records and follows them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { browser, difference, faults, Inspector, url } from "./browser.js";

const SCENE = "kind=metaballs&as=mesh&balls=[[0,0,0,1],[2,1,0,0.6]]&background=black&width=96&height=64&fps=2";
const user = await Inspector.create();
const { page, button, text, param } = user;

/** Its length in seconds, and the colour of its corner. */
async function play({ base64, type }) {
  const data = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  let [picture, seconds] = [null, 0];
  if (type === "image/gif") {
    const decoder = new ImageDecoder({ data, type });
    await Promise.all([decoder.tracks.ready, decoder.completed]);
    for (let frameIndex = 0; frameIndex < decoder.tracks.selectedTrack.frameCount; frameIndex++) {
      picture = (await decoder.decode({ frameIndex })).image;
      seconds += picture.duration / 1e6;
    }
  } else {
    picture = Object.assign(document.createElement("video"), { muted: true });
    picture.src = URL.createObjectURL(new Blob([data], { type }));
    await new Promise((onended, onerror) => Object.assign(picture, { onended, onerror }).play());
    seconds = picture.duration;
  }
  const context = new OffscreenCanvas(8, 8).getContext("2d");
  context.drawImage(picture, 0, 0);
  return { seconds, color: [...context.getImageData(2, 2, 1, 1).data] };
}

await test("Chromium plays each format for as long as it should, in its colours", async () => {
  const player = await browser.newPage();
  await player.goto(`${url}/healthz`);
  const data = { balls: [[0, 0, 0, 1]], orbit: 90, frames: 6, width: 95, height: 63, background: "#d03c14" };
  for (const format of ["mp4", "webm", "gif"]) {
    const reply = await player.request.post(`${url}/v1/run/metaballs.${format}`, { data });
    const film = { base64: (await reply.body()).toString("base64"), type: reply.headers()["content-type"] };
    const { seconds, color } = await player.evaluate(play, film);
    assert.ok(Math.abs(seconds - 0.2) < 0.005, `${format} lasts ${seconds} s`);
    assert.ok(
      [0xd0, 0x3c, 0x14, 0xff].every((part, i) => Math.abs(color[i] - part) <= 3),
      `${format} shows ${color}`,
    );
  }
});

/** Compares with the daemon's own picture of the scene in the URL, and with the export of the moment. */
async function assertViewIsDaemons() {
  const shown = await user.look();
  await user.chooseFormat("png");
  await user.chooseSpan("moment");
  const query = new URLSearchParams(await user.fragment());
  for (const name of ["kind", "as", "format", "span", "from"]) query.delete(name);
  const direct = await (await page.request.get(`${url}/v1/run/metaballs.png?${query}`)).body();
  for (const png of [direct, (await user.download()).bytes]) {
    const share = difference(shown, await user.shrink(png));
    assert.ok(share < 0.05, `${share} of the view differs from ${query}`);
  }
  return shown;
}

await test("keys are recorded, followed and exported", async () => {
  await page.goto(`${url}/#${SCENE}`);
  await user.settle();
  for (const drag of [150, -400]) {
    await button("Add key").click();
    await user.settle();
    await user.drag(drag, -20);
  }
  await button("Add key").click();
  const last = await user.look();
  assert.deepEqual(
    JSON.parse(await param("camera_path")).map(({ time }) => time),
    [0, 2, 4],
  );
  await page.locator("#scrub").fill("3");
  assert.ok(difference(await assertViewIsDaemons(), last) > 0.05);

  await user.chooseFormat("gif");
  await user.chooseSpan("animation");
  assert.equal(await text("span-frames"), "9 frames");
  assert.match(await text("curl"), /metaballs\.gif.*camera_path/);
  assert.equal((await user.download()).name, "metaballs.gif");
  await button("Clear 3 keys").click();
  await user.settle();
  assert.equal(await text("time"), "Still");
});

await test("an orbit turns the view, which can still be dragged", async () => {
  await user.open(`${SCENE}&orbit=60&eye=[1,2,7]&target=[1,0,0]`);
  const first = await user.look();
  await user.elapse(1.5);
  assert.ok(difference(await user.look(), first) > 0.05);
  await button("Pause").click();
  await user.drag(40, 10);
  await assertViewIsDaemons();
});

await test("nothing went wrong on the way", () => assert.deepEqual(faults, []));
await browser.close();
