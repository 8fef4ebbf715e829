// The inspector: ties the settings to the form, the live view, the clock and the exports.
import { curlCommand, get, post, Problem, upload } from "./daemon.js";
import { find, make, notify, press, save, update } from "./dom.js";
import { assetsValue } from "./editors.js";
import { Form } from "./form.js";
import { JobList } from "./jobs.js";
import { readSettings, writeSettings } from "./settings.js";
import { Viewer } from "./viewer.js";

/**
 * @typedef {import("./daemon.js").Kind} Kind
 * @typedef {import("./daemon.js").Params} Params
 */

const ENDLESS_SECONDS = 10; // The timeline of an animation with no end grows by this much at a time.
const REST_SECONDS = 0.5; // Before an animation starts again.
const HINTS = {
  orbit: "Drag or use the arrows to orbit · scroll to zoom · shift-drag to pan · drop files to upload",
  fly: "Drag or use the arrows to look · W A S D to fly · Q and E to sink and rise",
};

addEventListener("error", (event) => notify(event.message));
addEventListener("unhandledrejection", (event) => notify(event.reason.message));

/** @type {{kinds: Kind[], formats: import("./daemon.js").Format[]}} */
const { kinds, formats } = await get("/v1/kinds");
/** @type {Map<string, import("./daemon.js").Asset>} */
const assets = new Map();
const formatList = find("format", HTMLSelectElement);
const scrubber = find("scrub", HTMLInputElement);
const jobs = new JobList(formats);
const viewer = new Viewer({ scene: adoptScene, problem: report, moved: keepCamera, frame: showTime });

let settings = readSettings(location.href);
let kind = kinds[0];
/** @type {Form} */
let form;
/** @type {import("./stream.js").Scene | null} */
let scene = null;

const fileName = () => `${kind.name}.${formatList.value}`;

/** A `time` among the settings is what a paused clock is. */
const isPaused = () => "time" in settings.params;

/** @param {Error} failure */
function report(failure) {
  const beside = failure instanceof Problem && form.blame(failure.param, failure.message);
  if (!beside) notify(failure.message);
  else if (!scene) notify("There is nothing to show yet. See the message among the parameters, or drop a file here.");
}

function showSettings() {
  form.show(settings.params, { ...scene?.params, width: null, height: null, time: null }); // The live view has its own.
  find("curl").textContent = curlCommand(fileName(), settings.params);
  find("play").textContent = isPaused() ? "Play" : "Pause";
  writeSettings(settings);
}

function applySettings() {
  const as = viewer.drawsMeshes ? settings.as || kind.best_as : "image";
  const steering = settings.steering === "fly" ? "fly" : "orbit";
  press(find("showing"), as);
  press(find("steering"), steering);
  find("hint").textContent = HINTS[steering];
  const { time: _, ...params } = settings.params;
  viewer.show(kind, as, steering === "fly", params);
  showSettings();
}

/** @param {Params} changes An undefined value restores the default. */
function note(changes) {
  const entries = Object.entries({ ...settings.params, ...changes });
  settings.params = Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  if ("time" in changes) viewer.stream.setClock(isPaused() ? 0 : 1, changes.time ?? viewer.stream.time);
  showSettings();
}

/** @param {Params} changes */
function change(changes) {
  note(changes);
  applySettings();
}

/** @param {import("./settings.js").Settings} fresh */
function start(fresh) {
  kind = kinds.find(({ name }) => name === fresh.kind) ?? kinds[0];
  settings = { ...fresh, kind: kind.name };
  scene = null;
  form = new Form(kind, kinds, { change, upload: useFiles, assets });
  const format = formatList.value;
  const offered = formats.filter(({ name }) => kind.formats.includes(name));
  formatList.replaceChildren(
    ...offered.map(({ name, description }) => make("option", { title: description, selected: name === format }, name)),
  );
  press(find("kinds"), kind.name);
  viewer.stream.setClock(isPaused() ? 0 : 1, Number(settings.params.time) || 0);
  applySettings();
}

/** @param {import("./stream.js").Scene} accepted */
function adoptScene(accepted) {
  scene = accepted;
  // The user may have steered further since these parameters were sent.
  if (settings.params.eye && settings.params.target)
    Object.assign(viewer.camera, { eye: settings.params.eye, target: settings.params.target });
  form.forgive();
  notify("");
  showSettings();
}

/** @param {import("./camera.js").Camera} camera */
function keepCamera({ eye, target, distance }) {
  const decimals = Math.min(Math.max(4 - Math.floor(Math.log10(distance)), 0), 20);
  const tidy = (/** @type {number[]} */ point) => point.map((part) => Number(part.toFixed(decimals)));
  if (scene) note({ eye: tidy(eye), target: tidy(target) });
}

function showTime() {
  const [time, duration] = [viewer.stream.time, scene?.duration];
  if (duration && !isPaused() && time > duration + REST_SECONDS) viewer.stream.setClock(1, 0);
  const end = duration || ENDLESS_SECONDS * Math.max(Math.ceil(time / ENDLESS_SECONDS), 1);
  const shown = Number(time.toFixed(2));
  if (!scrubber.matches(":active")) update(scrubber, { max: String(end), value: String(Math.min(shown, end)) });
  update(find("time"), { textContent: `${shown.toFixed(2)} s` });
}

/**
 * Uploads files and gives them to a parameter that takes their type, going to another kind if this one has none.
 * @param {File[]} files
 * @param {string} [blamed] The parameter beside which a failure is shown.
 */
async function useFiles(files, blamed = "") {
  const added = [];
  for (const file of files.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }))) {
    notify(`Uploading ${file.name}…`);
    try {
      added.push({ ...(await upload(file)), name: file.name });
    } catch (failure) {
      notify("");
      return report(new Problem({ detail: `${file.name}: ${/** @type {Error} */ (failure).message}`, param: blamed }));
    }
  }
  for (const asset of added) assets.set(asset.id, asset);
  const type = added[0]?.type;
  for (const taker of added.length ? [kind, ...kinds] : []) {
    const [name, schema] = Object.entries(taker.schema.properties).find(([, each]) => each["x-asset"] === type) ?? [];
    if (!name || !schema) continue;
    const params = taker === kind ? settings.params : {};
    const chosen = {
      ...params,
      [name]: assetsValue(
        schema,
        added.map(({ id }) => id),
        params[name],
      ),
      eye: undefined,
      target: undefined,
    };
    return taker === kind
      ? change(chosen)
      : start({ kind: taker.name, as: "", steering: "", params: { [name]: chosen[name] } });
  }
}

/** @type {(id: string, action: () => Promise<unknown>) => void} The button is disabled while its action runs. */
function onAction(id, action) {
  const button = find(id, HTMLButtonElement);
  button.onclick = async () => {
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    await action().catch(report);
    button.ariaDisabled = "false";
  };
}

/** @type {(id: string, choose: (value: string) => void) => void} */
function onChoice(id, choose) {
  find(id).onclick = ({ target }) => target instanceof HTMLButtonElement && choose(target.value);
}

function connectView() {
  onChoice("kinds", (name) => name !== kind.name && start({ kind: name, as: "", steering: "", params: {} }));
  onChoice("showing", (as) => {
    settings.as = as;
    applySettings();
  });
  onChoice("steering", (steering) => {
    settings.steering = steering;
    applySettings();
    find("stage").focus();
  });
  find("showing").hidden = !viewer.drawsMeshes;
  find("reframe").onclick = () => change({ eye: undefined, target: undefined });
  find("play").onclick = () => note({ time: isPaused() ? undefined : Number(viewer.stream.time.toFixed(2)) });
  scrubber.oninput = () => note({ time: scrubber.valueAsNumber });
  onhashchange = ({ newURL }) => start(readSettings(newURL)); // By now a pending write may have replaced it.
}

function connectExports() {
  formatList.onchange = showSettings;
  onAction("download", async () => {
    const name = fileName();
    save(await (await post(`/v1/run/${name}`, settings.params)).blob(), name);
  });
  onAction("submit", async () => {
    await post("/v1/jobs", { kind: kind.name, params: settings.params, formats: [formatList.value] });
    jobs.open(true);
  });
  onAction("copy", async () => {
    getSelection()?.selectAllChildren(find("curl")); // Over plain HTTP there is no clipboard, but there is a selection.
    await navigator.clipboard?.writeText(curlCommand(fileName(), settings.params));
  });
}

function connectDrops() {
  document.ondragover = (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  };
  document.ondragleave = () => document.body.classList.remove("dropping");
  document.ondrop = (event) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    document.body.classList.remove("dropping");
    useFiles([...event.dataTransfer.files]);
  };
}

find("kinds").append(
  ...kinds.map(({ name, description }) => make("button", { value: name, title: description }, name)),
);
start(settings);
connectView();
connectExports();
connectDrops();

const [info, stored] = await Promise.all([get("/v1/info"), get("/v1/assets?limit=1000")]);
Object.assign(find("about"), {
  textContent: `v${info.version} · ${info.threads} threads · rays on ${info.renderer}`,
  title: info.device,
});
for (const asset of stored.assets) assets.set(asset.id, asset);
showSettings();
