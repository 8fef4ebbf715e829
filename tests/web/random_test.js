// Makes a seeded random sequence of page actions, and checks that the exports, the URL and the screen agree.
// SEED and STEPS choose another sequence. A failure lists the actions that led to it.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  browser,
  difference,
  faults,
  input,
  Inspector,
  measureStl,
  particleFile,
  runCommand,
  url,
  volumeFile,
} from "./browser.js";

const SEED = Number(process.env.SEED ?? 1);
const STEPS = Number(process.env.STEPS ?? 28);
const SMALL = "width=96&height=64";
const START = [
  `kind=morph&resolution=16&${SMALL}`,
  `kind=metaballs&count=12&${SMALL}`,
  `kind=volume&${SMALL}`,
  `kind=terrain&size=[32,32,32]&noise_scale=0.04&height_penalty=0.03&closed=true&scroll=true&${SMALL}`,
];
const VALUES = {
  terrain: { seed: ["1", "2", "3"], noise_scale: ["0.03", "0,05"], origin: ["-70", "4000"] },
  volume: { surface_level: ["120", "135"] },
  metaballs: { reach: ["1.5", "2.5"], radius: ["0.6", "0.9"] },
  morph: { duration: ["0.5", "1.01"], resolution: ["16", "20"] },
};

let state = SEED;
/** A whole number below the limit, by Mulberry32. */
function random(limit) {
  state = (state + 0x6d2b79f5) | 0;
  let bits = Math.imul(state ^ (state >>> 15), 1 | state);
  bits = (bits + Math.imul(bits ^ (bits >>> 7), 61 | bits)) ^ bits;
  return ((bits ^ (bits >>> 14)) >>> 0) % limit;
}
const pick = (list) => list[random(list.length)];

const [user, friend] = await Promise.all([Inspector.create(), Inspector.create()]);
const { page } = user;
const isPressed = async (name) => (await user.button(name).getAttribute("aria-pressed")) === "true";

/** Once the daemon has said whether the scene moves. */
async function setPlaying(playing) {
  await user.settle();
  const play = page.locator("#play");
  if ((await play.isEnabled()) && (await play.textContent()) === (playing ? "Play" : "Pause")) await play.click();
}

/** Returns false for a volume that has no file yet. */
const hasScene = () => page.locator("#empty").isHidden();

/** An action after which the stage must show just what it did. */
const unseen = (action) => async (kind) => {
  await setPlaying(false);
  const before = (await hasScene()) && (await user.look());
  await action(kind);
  if (before) assert.ok(difference(before, await user.look()) < 0.002, "the view has changed");
};

async function changeParameter(kind) {
  const [name, texts] = pick(Object.entries(VALUES[kind]));
  const current = await user.box(name).inputValue();
  await user.type(name, pick(texts.filter((text) => Number(text.replace(",", ".")) !== Number(current))));
}

async function play() {
  await setPlaying(false); // Pausing puts the daemon's clock, which is real, back to the page's.
  await setPlaying(true);
  await user.elapse(pick([0.1, 0.27, 0.4, 1.2]));
}

const ACTIONS = {
  changeParameter,
  play,
  async scrub() {
    await user.settle();
    const slider = page.locator("#scrub");
    if (await slider.isEnabled()) await slider.press(pick(["Home", "End", "PageUp", "ArrowRight"]));
  },
  async orbit() {
    await user.settle();
    if (await hasScene()) await user.drag(random(120) - 60, -random(30) - 5);
  },
  resetView: () => user.button("Reset view").click(),
  switchMedium: async () => user.button((await isPressed("Mesh")) ? "Picture" : "Mesh").click(),
  visit: (kind) => user.visit(pick(Object.keys(VALUES).filter((other) => other !== kind))),
  async undoOrRedo() {
    const button = user.button(pick(["Undo", "Undo", "Redo"]));
    if (await button.isEnabled()) await button.click();
  },
  dropFiles: () =>
    user.drop(
      pick([
        [[`scan.nrrd`, volumeFile(pick([100, 105, 110]))]],
        [random(4), 4 + random(4)].map((frame) => [`t_${frame / 20}.csv`, particleFile(frame)]),
        [pick(["a", "b"])].map((pose) => [`pose_${pose}.obj`, input(`morph/pose_${pose}.obj`)]),
      ]),
    ),
  async changeSpeedInMotion() {
    await user.visit("terrain");
    await play();
    await user.type("scroll_speed", pick(["7.3", "-45", "130"]));
    await user.elapse(0.3);
  },
  async changeScrollingWhilePaused() {
    await user.visit("terrain");
    await pick([
      unseen(() => user.type("scroll_speed", pick(["0", "11.7", "90"]))),
      unseen(() => user.type("scroll_direction", pick(["1", "-0.4"]))),
      unseen(() => user.control("scroll").getByRole("checkbox").click()),
    ])();
  },
  flyAndLand: unseen(async () => {
    await user.button("Fly").click();
    await user.button("Orbit").click();
  }),
  changeAndUndo: unseen(async (kind) => {
    await changeParameter(kind);
    await user.button("Undo").click();
  }),
  visitAndGoBack: unseen(async (kind) => {
    await ACTIONS.visit(kind);
    await (random(2) ? user.traverse(-1) : user.visit(kind));
  }),
  mistypeAndReset: unseen(async () => {
    const name = pick(["fov", "up"]);
    await page.locator("#form details").evaluateAll((all) => all.forEach((details) => (details.open = true)));
    await user.type(name, "0.03-");
    await user.error(name).waitFor();
    assert.doesNotMatch(await user.text("curl"), /curl/);
    await user.button(`Reset ${name}`).click();
  }),
};

/** Downloads the moment, and checks that the curl command fetches the same bytes. */
async function exportMoment(format) {
  await user.chooseFormat(format);
  if (await page.locator("#span").isVisible()) await user.chooseSpan("moment");
  const { bytes } = await user.download();
  assert.ok(runCommand(await user.text("curl")).equals(bytes), "curl fetches another file");
  return bytes;
}

async function checkAgreement() {
  await setPlaying(false);
  if (!(await hasScene())) return;
  const screen = await user.look();
  assert.deepEqual(await page.locator(".error:not(:empty):visible").allTextContents(), []);
  if (await isPressed("Mesh")) {
    const [shown, exported] = [await user.measureView(), measureStl(await exportMoment("stl"))];
    assert.equal(exported.triangles, shown.triangles);
    assert.equal(await user.text("count"), `${exported.triangles.toLocaleString("en")} triangles`);
    assert.ok(Math.abs(exported.area - shown.area) <= 1e-5 * shown.area, `areas ${exported.area} and ${shown.area}`);
  } else {
    const apart = difference(screen, await user.shrink(await exportMoment("png")));
    assert.ok(apart < 0.01, `the exported picture differs in ${apart} of its pixels`);
  }
  await friend.open(await user.fragment());
  assert.ok(difference(screen, await friend.look()) < 0.002, "the URL shows something else");
  assert.equal(await friend.text("curl"), await user.text("curl"));
}

await test(`exports, URL and screen agree throughout ${STEPS} actions from seed ${SEED}`, async () => {
  await Promise.all([user, friend].map((each) => each.page.goto(`${url}/#kind=volume`)));
  await Promise.all([user.settle(), friend.settle()]);
  for (const fragment of START) await user.open(fragment);
  await page.reload(); // That keeps the scenes and forgets their undo steps, which lead to the large defaults.
  await user.settle();
  // Actions are dealt from shuffled decks, so that even a short run has them all.
  const [history, deck] = [[], []];
  try {
    for (let step = 1; step <= STEPS; step++) {
      if (!deck.length) deck.push(...Object.keys(ACTIONS));
      const [name] = deck.splice(random(deck.length), 1);
      history.push(`${name} at #${await user.fragment()}`);
      await ACTIONS[name](await user.param("kind"));
      if (step === STEPS || random(2)) await checkAgreement();
    }
    assert.deepEqual(faults, []);
  } catch (failure) {
    throw new Error(`${failure.message}\nat #${await user.fragment()}, after:\n${history.join("\n")}`, {
      cause: failure,
    });
  }
});
await browser.close();
