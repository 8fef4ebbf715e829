// The inspector. Every control changes the model, and render() then derives the whole page from it.
import { connectAddress, loadScenes } from "./address.js";
import { catalog, loadAssets, lookUpAssets } from "./assets.js";
import { CameraKeys } from "./camera_keys.js";
import { get, request } from "./daemon.js";
import { find, make, onChoice, press, update } from "./dom.js";
import { editedBox } from "./editors.js";
import { ExportPanel } from "./export_panel.js";
import { fileIds, fileParams } from "./file_params.js";
import { Form } from "./form.js";
import { JobList } from "./jobs.js";
import { Model } from "./model.js";
import { notify, notifyFailure } from "./notices.js";
import { animationParams, catchUpWindow, edit } from "./scene.js";
import { Sculptor } from "./sculptor.js";
import { Timeline } from "./timeline.js";
import { Uploads } from "./uploads.js";
import { Viewer } from "./viewer.js";

/** @typedef {import("./daemon.js").Params} Params */

const HINTS = {
  orbit: "Drag or use the arrows to orbit · scroll to zoom · shift-drag to pan · drop files to upload",
  fly: "Drag or use the arrows to look · W A S D to fly · Q and E to sink and rise",
  brush: "Drag to use the brush · ctrl-drag or use the arrows to turn the view · Ctrl+Z takes a stroke back",
};
const PLAYING_RENDER_MILLISECONDS = 1000; // The curl command may hold the time.

addEventListener("error", (event) => notifyFailure("page", event.error ?? event.message));
addEventListener("unhandledrejection", (event) => notifyFailure("page", event.reason));

/** @type {{kinds: import("./daemon.js").Kind[], formats: import("./daemon.js").Format[]}} */
const { kinds, formats } = await get("/v1/kinds");
const model = new Model(kinds, loadScenes(kinds));
const viewer = new Viewer(model, {
  changed: render,
  moved: (pose) => {
    const time = viewer.hasPath ? timeline.moment : undefined;
    viewer.leavePath(time);
    change({ ...pose, ...(time !== undefined && { time }) }, { gesture: "camera" });
  },
  frame: () => timeline.render(),
});
const timeline = new Timeline(model, viewer, (time, gesture) => change({ time }, { minor: true, gesture }));
const sculptor = new Sculptor(model, viewer, render);
const cameraKeys = new CameraKeys(model, viewer, change);
const uploads = new Uploads(model, change);
const jobs = new JobList(kinds, formats);
const exports = new ExportPanel(formats, { model, viewer, timeline, jobs, isValid, revealMistake });
let form = makeForm();

/** @type {(changes: Params, options?: import("./model.js").Change) => void} */
function change(changes, options) {
  model.change((scene) => edit(model.kind, scene, changes, viewer.pose), options);
}

function makeForm() {
  const { kind } = model;
  // A box that is taken off the page may still report a change, which must not reach another kind.
  return new Form(kind, kinds, {
    change: (changes, gesture) => kind === model.kind && change(changes, { gesture }),
    reject: (name, draft) =>
      kind === model.kind && model.change((scene) => ({ ...scene, drafts: { ...scene.drafts, [name]: draft } })),
    upload: (files) => uploads.add(files),
    createWorld,
  });
}

/** @param {string} world Stores the terrain on the screen under this name, and opens that. */
async function createWorld(world) {
  const { kind, scene } = model;
  const body = JSON.stringify({ params: animationParams(kind, scene) });
  try {
    await request(`/v1/worlds/${encodeURIComponent(world)}`, { method: "PUT", body });
  } catch (failure) {
    notifyFailure("world", failure);
    return false;
  }
  notify("world", null);
  if (kind === model.kind) change({ world });
  return true;
}

/** @returns {Map<string, string>} What is wrong with the scene, by parameter; under "" if none is to blame. */
function findMistakes() {
  const { problem } = viewer.subscriber;
  const blamed = problem?.param.split(/[.[]/)[0] ?? ""; // It may be a path into a parameter.
  const hasControl = blamed in model.kind.schema.properties || blamed in model.scene.params;
  const mistakes = new Map(problem?.status === 400 ? [[hasControl ? blamed : "", problem.message]] : []);
  for (const [name, { message }] of Object.entries(model.scene.drafts)) mistakes.set(name, message);
  return mistakes;
}

function isValid() {
  return findMistakes().size === 0 && viewer.missing.length === 0;
}

function revealMistake() {
  jobs.yieldToForm();
  form.reveal([...findMistakes().keys(), ...viewer.missing][0]);
}

/** @returns {import("./notices.js").Notice | null} Why the view is not of the scene. */
function viewProblem() {
  const { problem, retrying } = viewer.subscriber;
  const [name] = findMistakes().keys();
  if (name) {
    const lines = [`There is a mistake in “${name.replaceAll("_", " ")}”. Nothing is exported until it is fixed.`];
    return { lines, tone: "error", action: { label: "Show", run: revealMistake } };
  }
  if (!problem) return null;
  return retrying
    ? { lines: [`${problem.message.replace(/\.$/, "")}. Trying again…`], tone: "progress" }
    : { lines: [problem.message], tone: "error" };
}

function render() {
  viewer.update();
  const { kind, scene } = model;
  const steering = scene.steering === "fly" ? "fly" : "orbit";
  const [missing] = viewer.missing;
  if (form.kind !== kind) form = makeForm();
  form.render(scene, { ...viewer.info?.params, frames: null }, findMistakes());
  exports.render();
  sculptor.render();
  cameraKeys.render();
  press(find("kinds"), kind.name);
  press(find("showing"), viewer.as);
  press(find("steering"), steering);
  update(find("undo"), { disabled: !model.canUndo });
  update(find("redo"), { disabled: !model.canRedo });
  update(find("hint"), { textContent: missing ? "" : HINTS[sculptor.active ? "brush" : steering] });
  update(find("empty"), { hidden: !missing });
  if (missing) update(find("empty-help"), { textContent: kind.schema.properties[missing].description });
  document.title = `${kind.name} · isoforge`;

  const [problem, notes] = [viewProblem(), viewer.notes];
  find("stage").classList.toggle("stale", problem !== null);
  notify("view", problem);
  notify("notes", notes.length ? { lines: notes, tone: "note" } : null);
}

/** @param {KeyboardEvent} event What is being typed into a box is left to the browser's own undo. */
function undoByKey(event) {
  if (!(event.ctrlKey || event.metaKey) || !/^[zy]$/i.test(event.key) || editedBox()) return;
  const redo = event.shiftKey || event.key === "y";
  if (redo && !model.canRedo) return;
  event.preventDefault();
  if (event.repeat) return;
  if (!redo && sculptor.active) sculptor.undo();
  else model.step(redo ? "redo" : "undo");
}

function connectControls() {
  const tabs = kinds.map(({ name, description }) => make("button", { value: name, title: description }, name));
  find("kinds").append(...tabs);
  onChoice("kinds", (name) => {
    model.visit(name);
    jobs.yieldToForm();
  });
  onChoice("history", (direction) => model.step(direction === "undo" ? "undo" : "redo"));
  onChoice("showing", (as) => model.change((scene) => ({ ...scene, as }), { minor: true }));
  onChoice("steering", (chosen) => {
    const steering = chosen === "fly" ? "fly" : "";
    model.change((scene) => ({ ...catchUpWindow(model.kind, scene), steering }), { minor: true });
    find("stage").focus();
  });
  find("showing").hidden = !viewer.drawsMeshes;
  find("reframe").onclick = () => change({ eye: undefined, target: undefined });
  find("empty-pick").onclick = () =>
    find("form").querySelector("input[type=file]")?.dispatchEvent(new MouseEvent("click"));
  addEventListener("keydown", undoByKey);
  // On iOS a tap on a button leaves the focus where it is, and so would not enter what has been typed.
  addEventListener("click", ({ target }) => target instanceof HTMLButtonElement && editedBox()?.blur(), true);
  addEventListener("pointerdown", () => model.endGesture());
}

connectAddress(model);
connectControls();
model.listen(render);
model.listen(({ left }) => left && notify("export", null));
model.listen(() => lookUpAssets(fileParams(model.kind).flatMap(([name]) => fileIds(model.scene.params[name]))));
catalog.addEventListener("change", render);
setInterval(() => model.clock.rate && exports.render(), PLAYING_RENDER_MILLISECONDS);
render();

const [info] = await Promise.all([get("/v1/info"), loadAssets()]);
update(find("about"), {
  textContent: `v${info.version} · ${info.threads} threads · pictures on ${info.renderer}`,
  title: info.device ?? "",
});
