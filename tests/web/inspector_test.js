// The inspector, used as a person would.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { validateBytes } from "gltf-validator";
import {
  browser,
  difference,
  faults,
  input,
  Inspector,
  measureStl,
  particleFile,
  runCommand,
  token,
  url,
  volumeFile,
} from "./browser.js";

const TERRAIN = "kind=terrain&size=[48,40,48]&ground_height=20&closed=true";
const SMALL = "width=96&height=64";
const POSES = ["a", "b"].map((pose) => [`pose_${pose}.obj`, input(`morph/pose_${pose}.obj`)]);

const user = await Inspector.create();
const { page, button, control, box, error, notice, text, param } = user;
const headers = { Authorization: `Bearer ${token}` };
const listJobs = async () => (await (await page.request.get(`${url}/v1/jobs?limit=1000`, { headers })).json()).jobs;
const occurrences = (bytes, word) => bytes.toString("latin1").split(word).length - 1;

async function assertExportIsView() {
  const shown = await user.measureView();
  await user.chooseFormat("stl");
  const exported = measureStl((await user.download()).bytes);
  assert.ok(shown.triangles > 0 && Math.abs(exported.area / shown.area - 1) < 1e-5);
  assert.equal(exported.triangles, shown.triangles);
}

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
  const drawn = await user.look();
  await button("Picture").click();
  await page.locator("#picture").waitFor();
  assert.ok(difference(drawn, await user.look()) < 0.05);
  await button("Mesh").click();
  await page.locator("#meshes").waitFor();
});

await test("a slider changes the view, and the URL brings that view back", async () => {
  const before = await user.look();
  await control("surface_level").getByRole("slider").press("PageUp");
  assert.equal(await param("surface_level"), "0.6");
  const after = await user.look();
  assert.ok(difference(before, after) > 0.02);
  await page.reload();
  assert.ok(difference(after, await user.look()) < 0.002);
});

await test("the mouse and the keyboard steer, and the view can be reset", async () => {
  await user.open(TERRAIN);
  const framed = await user.look();
  await user.drag(100, 20);
  const turned = await user.look();
  assert.ok(difference(framed, turned) > 0.02);
  await page.locator("#stage").press("KeyW");
  assert.notDeepEqual(await user.look(), turned);
  await button("Reset view").click();
  assert.ok(difference(framed, await user.look()) < 0.002);
});

await test("the download is a valid GLB, and the curl command fetches the same", async () => {
  const { bytes } = await user.download();
  const report = await validateBytes(new Uint8Array(bytes));
  assert.equal(report.issues.numErrors, 0);
  assert.equal(await text("count"), `${report.info.totalTriangleCount.toLocaleString("en")} triangles`);

  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await button("Copy curl").click();
  await page.locator("#copy[aria-disabled=false]").waitFor();
  const command = await page.evaluate(() => navigator.clipboard.readText());
  assert.ok(!command.includes(token) && runCommand(command).equals(bytes));
});

await test("a scrolling terrain keeps its place", async () => {
  await user.elapse(30);
  await control("scroll").getByRole("checkbox").check();
  await user.elapse(2);
  await button("Pause").click();
  assert.match(await text("curl"), /"origin":\[0,0,-40\]/, "two seconds at 20 cells a second");
  await assertExportIsView();

  const place = await user.look();
  await user.type("scroll_speed", "150");
  const disconnect = () => globalThis.instruments.disconnect().then(() => document.body.textContent);
  assert.match(await page.evaluate(disconnect), /interrupted. Trying again/);
  assert.ok(difference(place, await user.look()) < 0.002);
  assert.equal(await param("origin"), "[0,0,-40]");

  await button("Play").click();
  await user.elapse(1);
  await page.waitForURL(/from=1&/);
  await control("scroll").getByRole("checkbox").uncheck();
  assert.equal(await param("origin"), "[0,0,-190]");
  await assertExportIsView();
});

await test("a slider's run of changes is one step, and does not shake a scrolling terrain", async () => {
  await user.open(`${TERRAIN}&scroll=true`);
  for (let presses = 0; presses < 8; presses++) {
    await user.elapse(0.02);
    await control("scroll_speed").getByRole("slider").press("ArrowRight");
  }
  const travel = JSON.parse(await param("origin"))[2] - 28 * (await param("from"));
  assert.ok(Math.abs(travel + 0.02 * (20 + 21 + 22 + 23 + 24 + 25 + 26 + 27)) < 0.15);
  await button("Undo").click();
  assert.equal(await param("scroll_speed"), null);
});

await test("the window follows a flight", async () => {
  await user.open(`${TERRAIN}&as=image&steering=fly&eye=[1024,60,100]&target=[1024,20,24]`);
  assert.match(await text("curl"), /"origin":\[1000,0,0\]/);
  await button("Orbit").click();
  assert.deepEqual([await param("origin"), await param("eye")], ["[1000,0,0]", "[24,60,100]"]);
});

await test("number boxes take what was meant, or say why not", async () => {
  await user.open(TERRAIN.replace("size=[48,40,48]", "size=32"));
  await user.type("noise_scale", "0,02");
  assert.equal(await param("noise_scale"), "0.02");
  for (const [typed, message] of [
    ["0.03-", /not a number/],
    ["1,000", /two ways/],
    ["99", /from 0.000001 to 4/],
  ]) {
    await user.type("noise_scale", typed);
    assert.match(await error("noise_scale").textContent(), message);
    assert.deepEqual([await box("noise_scale").inputValue(), await param("noise_scale")], [typed, "0.02"]);
  }
  await button("Reset noise scale").click();
  await error("noise_scale").waitFor({ state: "hidden" });
  await box("octaves").press("ArrowUp");
  await box("persistence").press("ArrowDown");
  await control("scroll_direction").getByRole("spinbutton").last().press("ArrowUp");
  const stepped = await Promise.all(["octaves", "persistence", "scroll_direction"].map(param));
  assert.deepEqual(stepped, ["6", "0.49", "[0,0,-0.9]"]);
});

await test("a typo in JSON stays in sight, and stops every export", async () => {
  await user.open(TERRAIN);
  const requests = [];
  const record = (request) => request.method() === "POST" && requests.push(request.url());
  page.on("request", record);
  await box("edits").fill('[{"op": "dig",]');
  await page.locator("#download").click();
  await control("edits").locator("textarea:focus").waitFor();
  await user.type("seed", "4");
  await page.setViewportSize({ width: 880, height: 400 });
  await user.visit("volume");
  await user.traverse(-1);
  await user.settle();
  assert.match(await error("edits").textContent(), /not JSON/);
  assert.equal(await box("edits").inputValue(), '[{"op": "dig",]');

  await box("edits").fill('[{"op": "melt"}]'); // Only the daemon can tell that this is wrong.
  await button("Run as job").click();
  await control("edits").locator("textarea:focus").waitFor();
  assert.match(await error("edits").textContent(), /add.*dig/);
  page.off("request", record);
  assert.deepEqual(requests, []);
});

await test("changes can be undone, each kind keeps its own, and Back goes back", async () => {
  await user.open(TERRAIN);
  await control("field").getByRole("combobox").selectOption("hills");
  assert.equal(JSON.parse(await box("field").inputValue()).op, "add");
  assert.ok((await box("field").boundingBox()).height > 200);
  await user.drag(40, 0);
  const work = await user.fragment();
  await user.visit("volume");
  await page.reload();
  await user.visit("terrain");
  assert.equal(await user.fragment(), work);
  await user.traverse(-1);
  assert.equal(await param("kind"), "volume");
  await user.traverse(1);

  await button("Reset field").click();
  await page.keyboard.press("Control+z");
  assert.equal(await user.fragment(), work);
  await button("Redo").click();
  assert.equal(await param("field"), null);
});

await test("an unknown parameter in a link can be removed", async () => {
  await user.open(`${TERRAIN}&sead=3`);
  assert.match(await error("sead").textContent(), /sead/);
  await button("Remove sead").click();
  await user.settle();
  assert.equal(await user.fragment(), TERRAIN);
  assert.equal(await page.locator(".notice").count(), 0);
});

await test("an empty mesh and a parameter without effect get notes", async () => {
  await user.open("kind=terrain&size=16&ground_height=-500&format=stl");
  await notice("notes").getByText(/empty/).waitFor();
  await user.download();
  await notice("export").getByText(/empty/).waitFor();
  await user.open("kind=metaballs&balls=[[0,0,0,1]]&floor=-3");
  await notice("notes")
    .getByText(/floor has no effect/)
    .waitFor();
});

await test("a paused sequence is exported whole, or as the moment that is shown", async () => {
  await user.open(`kind=metaballs&as=mesh&count=5&time=4&${SMALL}`);
  const names = Array.from({ length: 12 }, (_, frame) => `t_${frame / 20}.csv`);
  await user.drop(names.map((name, frame) => [name, particleFile(frame)]).reverse());
  assert.deepEqual(await user.fileNames(), names);
  assert.equal(await param("time"), null);
  await user.settle();
  await user.elapse(5 / 30);
  await button("Pause").click();
  await user.settle();
  assert.deepEqual([await text("frame"), await text("span-frames")], ["6 / 12", "12 frames"]);

  await user.chooseFormat("apng");
  assert.equal(occurrences((await user.download()).bytes, "fcTL"), 12);
  await user.chooseFormat("png");
  assert.equal(await text("download"), "Download 12 files");
  assert.equal(occurrences(runCommand(await text("curl")), "IHDR"), 12);
  assert.equal(occurrences((await user.download()).bytes, "IHDR"), 12);
  const row = page.locator("#jobs li:has(.succeeded)").first();
  await row.getByText("t_0.csv … t_0.55.csv (12 files)").waitFor();
  await row.getByText(/12 frames · 96×64 · [\d.]+ kB/).waitFor();
  await row.locator("img").waitFor();

  await user.chooseFormat("tiles"); // A folder, of one moment.
  assert.ok((await user.download()).bytes.includes('"geometricError"'));
  assert.ok(runCommand(await text("curl")).includes('"geometricError"'));
  await row.getByText(/^http:.*\/files\/tileset.json$/).waitFor();
  await user.chooseFormat("png");
  await button("Jobs").click();

  await user.chooseSpan("moment");
  await assertExportIsView();
});

await test("names are sorted as the command line sorts them", async () => {
  for (const line of [
    "f f1.xyz f2.xyz f007.xyz f10.xyz g0.xyz",
    "frame-1.csv frame-2.csv frame-10.csv",
    "t_0.csv t_0.05.csv t_0.10.csv t_0.25.csv t_0.3.csv t_1.csv t_10.0.csv",
    "t_-1.5.csv t_-0.25.csv t_0.0.csv t_5e-05.csv t_0.0001.csv t_2.csv t_1.5E+01.csv",
    "v1.2.obj v1.11.obj v2.0.obj",
    "run1.9.vtk run1.10.vtk run1.11.vtk run2.1.vtk",
  ]) {
    const sort = async (names) => (await import("/static/name_order.js")).sortByName(names, String);
    assert.equal((await page.evaluate(sort, line.split(" ").reverse())).join(" "), line);
  }
});

await test("a paused pose still exports its animation, and files' names stay text", async () => {
  const hostile = "<img src=x onerror=alert(1)>.obj";
  await user.drop([[hostile, POSES[0][1]]]);
  await user.drop([POSES[1]]);
  assert.deepEqual(await user.fileNames(), [hostile, "pose_b.obj"]);
  assert.equal(await page.locator("#panel img").count(), 0);
  await user.settle();
  await page.locator("#scrub").press("End");
  const animations = async () =>
    (await validateBytes(new Uint8Array((await user.download()).bytes))).info.animationCount;
  assert.equal(await animations(), 1);
  await user.chooseSpan("moment");
  assert.equal(await animations(), 0);
});

await test("a daemon that is slow to answer shows as busy", async () => {
  const last = await user.look();
  await page.evaluate(() => globalThis.instruments.hold());
  await page.locator("#scrub").press("Home");
  await page.locator("#busy").waitFor();
  await page.evaluate(() => globalThis.instruments.release());
  assert.ok(difference(last, await user.look()) > 0.02);
  assert.ok(await page.locator("#busy").isHidden());
});

await test("files are added, told apart and reordered, and a bad one spoils nothing", async () => {
  await user.type("rotations", "[[0, 0, 0], [0, 90, 0]]");
  await user.type("resolution", "16");
  await user.drop([
    ["<b>bad.obj", input("obj/bad_index.obj")],
    ["pose_b.obj", input("morph/hollow.obj")],
  ]);
  await notice("upload")
    .getByText(/^<b>bad\.obj: .*line/m)
    .waitFor();
  const [first, second, third] = await user.fileNames();
  assert.ok(second !== third && [second, third].every((name) => name.startsWith("pose_b.obj")));
  await button(`Move ${second} up`).click();
  assert.deepEqual(await user.fileNames(), [second, first, third]);
  assert.equal(await param("rotations"), "[[0,90,0],[0,0,0],[0,0,0]]");
  await notice("upload").getByLabel("Dismiss").click();

  await user.open(`kind=morph&meshes=["builtin:cube","${"ab".repeat(32)}"]`);
  assert.match(await error("meshes").textContent(), /^unknown file \(ababab\) is not on this daemon/);
});

await test("a morph's texture shows as in the daemon's picture", async () => {
  await user.open("kind=morph");
  const file = new Uint8Array(readFileSync(new URL("../inputs/reported/textured_a.glb", import.meta.url)));
  for (let drops = 0; drops < 2; drops++) await user.drop([["box.glb", file]]);
  const drawn = await user.look();
  await button("Picture").click();
  await page.locator("#picture").waitFor();
  assert.ok(difference(drawn, await user.look()) < 0.02);
  await button("Mesh").click();
});

await test("a volume gets a slider over its own values, and a second one its own level", async () => {
  await user.open("kind=volume");
  await page.locator("#empty").waitFor();
  assert.doesNotMatch(await page.locator("body").innerText(), /\/v1\/assets/);
  await user.drop([["first.nrrd", volumeFile(100)]]);
  const first = await user.look();
  await control("surface_level").getByRole("slider").press("PageUp");
  assert.ok(Math.abs((await param("surface_level")) - 135) < 10);
  assert.ok(difference(first, await user.look()) > 0.02);

  for (let drops = 0; drops < 2; drops++) await user.drop([["second.nrrd", volumeFile(-900)]]);
  assert.equal(await param("surface_level"), null);
  await assertExportIsView();
});

await test("the timeline does not shrink on seeking back", async () => {
  await user.open("kind=metaballs&count=5&time=25");
  const late = await user.look();
  await page.locator("#scrub").press("Home");
  assert.ok(difference(late, await user.look()) > 0.005);
  await page.locator("#scrub").press("End");
  assert.equal(await param("time"), "30");
});

await test("a double click does one thing to one job, and every job can be reached", async () => {
  const submit = (params, more) =>
    page.request.post(`${url}/v1/jobs`, { headers: { ...headers, ...more }, data: { kind: "terrain", params } });
  await Promise.all(Array.from({ length: 30 }, (_, seed) => submit({ size: 2, seed }, { Prefer: "wait=1000" })));
  const before = (await listJobs()).length;
  await user.open(TERRAIN);
  await button("Run as job").dblclick();
  await page.locator("#submit[aria-disabled=false]").waitFor();
  await button("Run as job").click();
  await page.locator("#submit[aria-disabled=false]").waitFor();
  const [{ id }, ...others] = await listJobs();
  assert.equal(others.length, before);

  const row = page.locator(`#jobs li[title="${id}"]`);
  await row.getByText("Delete").dblclick();
  await row.getByText("Delete for good").dblclick();
  await row.waitFor({ state: "detached" });
  assert.equal((await listJobs()).length, before);

  await submit(JSON.parse(process.env.ENDLESS_PARAMS));
  await page.locator("#jobs li:has(.running)").getByText("Cancel").dblclick();
  await page.locator("#jobs .canceled").waitFor();
  assert.equal((await listJobs()).length, before + 1);

  await button("Older").click();
  await page.locator(`#jobs li[title="${others.at(-1).id}"]`).waitFor();
  await button("Jobs").click();
});

await test("on a phone, neither an error nor the focus goes under the view", async () => {
  await page.setViewportSize({ width: 360, height: 640 });
  const isUncovered = (locator) =>
    locator.evaluate((element) => {
      const { x, y, height } = element.getBoundingClientRect();
      return element.contains(document.elementFromPoint(x + 8, y + height / 2));
    });
  await user.type("seed", "seven");
  await page.locator("#download").click();
  await control("seed").locator("input.number:focus").waitFor();
  assert.ok(await isUncovered(error("seed")));
  await box("ground_height").focus();
  for (let presses = 0; presses < 12; presses++) {
    await page.keyboard.press("Shift+Tab");
    assert.ok(await isUncovered(page.locator(":focus")));
  }
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
});

await test("nothing went wrong on the way", async () => {
  assert.deepEqual([...faults, ...(await notice("page").allTextContents())], []);
});
await browser.close();
