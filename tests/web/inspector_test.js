// The inspector, used as a person would. tests/api/test_inspector.py starts the daemon and sets the variables.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { validateBytes } from "gltf-validator";
import { chromium } from "playwright-core";

const { ISOFORGE_URL: url, ISOFORGE_TOKEN: token, ISOFORGE_CHROMIUM: executablePath } = process.env;
const TERRAIN = "kind=terrain&size=[64,48,64]&ground_height=24&closed=true&time=0";
const input = (path) => readFileSync(new URL(`../inputs/${path}`, import.meta.url));

const browser = await chromium.launch({
  executablePath,
  args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"],
});
const page = await browser.newPage({ viewport: { width: 900, height: 420 } });
page.setDefaultTimeout(100_000);
const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("dialog", (dialog) => faults.push(`a dialog said ${dialog.message()}`) && dialog.dismiss());
page.on("request", (request) => request.url().includes(url) || faults.push(`it loaded ${request.url()}`));
page.on("console", (message) => /WebGL:|Content Security/.test(message.text()) && faults.push(message.text()));

const button = (name) => page.getByRole("button", { name, exact: true });
const control = (name) => page.locator(`[data-param=${name}]`);

const twoFrames = () =>
  page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));

async function settle() {
  await twoFrames();
  await page.locator("#stage[aria-busy=false]").waitFor();
}

async function open(fragment) {
  await page.evaluate((hash) => {
    location.hash = hash;
    return new Promise((resolve) => addEventListener("hashchange", () => resolve(), { once: true }));
  }, fragment);
  await settle();
}

/** Keeps back what the page sends on the stream, until the function that it returns is called. */
async function holdRequests() {
  const release = await page.evaluateHandle(() => {
    const [{ send }, held] = [WebSocket.prototype, []];
    WebSocket.prototype.send = function (data) {
      held.push(() => send.call(this, data));
    };
    return () => {
      WebSocket.prototype.send = send;
      for (const letGo of held) letGo();
    };
  });
  return () => release.evaluate((call) => call());
}

/** A small copy of a picture's pixels, as RGBA. */
const shrink = (png) =>
  page.evaluate(async (base64) => {
    const bitmap = await createImageBitmap(new Blob([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))]));
    const context = new OffscreenCanvas(96, 64).getContext("2d");
    context.drawImage(bitmap, 0, 0, 96, 64);
    return [...context.getImageData(0, 0, 96, 64).data];
  }, png.toString("base64"));

/** What is on the stage, with the buttons over it hidden. */
async function look() {
  await settle();
  const veil = (visibility) =>
    page.$$eval(
      "#tools, #captions, .help",
      (all, value) => all.forEach((each) => (each.style.visibility = value)),
      visibility,
    );
  await veil("hidden");
  const png = await page.screenshot({ clip: await page.locator("#stage").boundingBox() });
  await veil("");
  return shrink(png);
}

/** The share of the pixels that differ visibly. */
function difference(a, b) {
  let count = 0;
  for (let i = 0; i < a.length; i += 4) count += [0, 1, 2].some((part) => Math.abs(a[i + part] - b[i + part]) > 24);
  return count / (a.length / 4);
}

async function download(click) {
  const [saved] = await Promise.all([page.waitForEvent("download"), click.click()]);
  return { name: saved.suggestedFilename(), bytes: readFileSync(await saved.path()) };
}

const drop = (files) =>
  page.evaluate((list) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of list) dataTransfer.items.add(new File([text], name));
    document.getElementById("stage").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
  }, files);

await test("it asks for the token until it gets the right one", async () => {
  await page.goto(`${url}/#${TERRAIN}`);
  await page.getByLabel("Token", { exact: true }).fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("did not accept").waitFor();
  await page.getByLabel("Token", { exact: true }).fill(token);
  await page.keyboard.press("Enter");
  await page.getByText(/^[1-9][\d,]* triangles/).waitFor();
});

await test("it draws the mesh as the daemon would", async () => {
  const drawn = await look();
  await button("Picture").click();
  await page.locator("#picture").waitFor();
  assert.ok(difference(drawn, await look()) < 0.05);
  await button("Mesh").click();
  await page.locator("#meshes").waitFor();
});

await test("a slider changes the view, and the URL brings that view back", async () => {
  const before = await look();
  await control("surface_level").getByRole("slider").press("PageUp");
  await page.waitForURL(/surface_level=0\.\d+/);
  const after = await look();
  assert.ok(difference(before, after) > 0.02);
  await page.reload();
  assert.ok(difference(after, await look()) < 0.002);
});

await test("the mouse and the keyboard steer, and the view can be reset", async () => {
  const framed = await look();
  await page.mouse.move(600, 200);
  await page.mouse.down();
  await page.mouse.move(700, 220);
  await page.mouse.up();
  const turned = await look();
  assert.ok(difference(framed, turned) > 0.02);
  await page.locator("#stage").press("KeyW", { delay: 600 });
  assert.notDeepEqual(await look(), turned);
  await page.waitForURL(/eye=/);
  await button("Reset view").click();
  assert.ok(difference(framed, await look()) < 0.002);
});

await test("an error stands beside its control until it is mended", async () => {
  const box = control("octaves").getByRole("spinbutton");
  await box.fill("99");
  await box.press("Enter");
  await control("octaves")
    .getByRole("alert")
    .getByText(/1 to 12/)
    .waitFor();
  await button("Reset octaves").click();
  await control("octaves").getByRole("alert").waitFor({ state: "hidden" });
});

await test("the download is a valid GLB, and the curl command fetches the same", async () => {
  await page.getByLabel("Format").selectOption("glb");
  const { name, bytes } = await download(page.locator("#download"));
  const report = await validateBytes(new Uint8Array(bytes));
  assert.equal(report.issues.numErrors, 0);
  assert.equal(
    await page.locator("#count").textContent(),
    `${report.info.totalTriangleCount.toLocaleString("en")} triangles`,
  );

  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await button("Copy curl").click();
  await page.locator("#copy[aria-disabled=false]").waitFor();
  const command = await page.evaluate(() => navigator.clipboard.readText());
  const folder = mkdtempSync(`${tmpdir()}/inspector-`);
  execSync(command, { cwd: folder, stdio: "pipe", env: { ...process.env, no_proxy: "*" } });
  assert.ok(!command.includes(token) && readFileSync(`${folder}/${name}`).equals(bytes));
  rmSync(folder, { recursive: true });
});

await test("jobs show a thumbnail, and can be cancelled", async () => {
  await open(`${TERRAIN}&width=96&height=64`);
  await page.getByLabel("Format").selectOption("png");
  await button("Run as job").click();
  await page.locator("#jobs img").waitFor();
  assert.equal((await download(page.locator("#jobs").getByText("Download"))).name, "terrain.png");

  const params = JSON.parse(process.env.ENDLESS_PARAMS);
  const headers = { Authorization: `Bearer ${token}` };
  await page.request.post(`${url}/v1/jobs`, { headers, data: { kind: "terrain", params } });
  await page.locator("#jobs li:has(.running) progress").waitFor(); // A row is remade when its job starts.
  await button("Cancel").click();
  await page.locator("#jobs .canceled").waitFor();
  await button("Jobs").click();
});

await test("two dropped meshes morph, and their names stay text", async () => {
  const hostile = "<img src=x onerror=alert(1)>.obj";
  await drop([
    [hostile, `${input("morph/pose_a.obj")}`],
    ["pose_b.obj", `${input("morph/pose_b.obj")}`],
  ]);
  await page.waitForURL(/kind=morph&meshes=/);
  assert.deepEqual(await control("meshes").locator("li span").allTextContents(), [hostile, "pose_b.obj"]);
  assert.equal(await page.locator("#panel img").count(), 0);
  await button("Pause").click();
  await page.locator("#scrub").press("Home");
  const first = await look();
  await page.locator("#scrub").press("End");
  assert.ok(difference(first, await look()) > 0.02);
});

await test("the view is busy until the daemon has shown a seek", async () => {
  const last = await look();
  const release = await holdRequests();
  await page.locator("#scrub").press("Home");
  await twoFrames();
  const busy = await page.locator("#stage").getAttribute("aria-busy");
  await release();
  assert.equal(busy, "true");
  assert.ok(difference(last, await look()) > 0.02);
});

await test("a dropped volume gets a slider over its own values", async () => {
  const header = "NRRD0004\ntype: float\ndimension: 3\nsizes: 5 2 2\nencoding: text\n\n";
  await drop([["ramp.nrrd", header + "100 200 300 400 500\n".repeat(4)]]);
  await page.waitForURL(/kind=volume/);
  const first = await look();
  await control("surface_level").getByRole("slider").press("Home");
  await page.keyboard.press("PageUp");
  await page.waitForURL(/surface_level=140/);
  const moved = await look();
  assert.ok(difference(first, moved) > 0.02);
  await button("Reset view").click();
  assert.ok(difference(moved, await look()) > 0.02, "the camera stays put until the view is reset");
});

await test("a file that cannot be read is explained", async () => {
  await drop([["<b>bad.obj", `${input("obj/bad_index.obj")}`]]);
  await page
    .locator("#notice")
    .getByText(/^<b>bad\.obj: .*line/)
    .waitFor();
});

await test("metaballs come as pictures that move", async () => {
  await open("kind=metaballs&count=60&time=0");
  await page.locator("#picture").waitFor();
  const first = await look();
  await button("Play").click();
  await settle(); // Until the daemon answers, the time shown is a guess.
  await page
    .locator("#time")
    .getByText(/^[1-9]/)
    .waitFor();
  await button("Pause").click();
  assert.ok(difference(first, await look()) > 0.005);
});

await test("a new fragment is obeyed even if the page writes its own just then", async () => {
  await page.evaluate((hash) => {
    const own = location.hash;
    location.hash = hash;
    history.replaceState(null, "", own);
    return new Promise((resolve) => addEventListener("hashchange", () => resolve(), { once: true }));
  }, "kind=metaballs&count=7&time=0");
  assert.equal(await control("count").getByRole("spinbutton").inputValue(), "7");
});

await test("it fits a narrow window", async () => {
  await page.setViewportSize({ width: 360, height: 640 });
  await settle();
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  assert.ok((await page.locator("#stage").boundingBox()).width > 330);
});

await test("nothing went wrong on the way", () => assert.deepEqual(faults, []));
await browser.close();
