// The export controls: format, moment or animation, Download, Run as job and the curl command.
import { post, request } from "./daemon.js";
import { Problem } from "./isoforge.js";
import { count, find, make, onChoice, onSingleClick, press, save, update } from "./dom.js";
import { curlCommand, jobRequest, planExport } from "./export_plan.js";
import { notify, runTask } from "./notices.js";
import { valueOf } from "./scene.js";

/**
 * @typedef {import("./export_plan.js").Plan} Plan
 * @typedef {import("./jobs.js").Job} Job
 * @typedef {object} Host
 * @property {import("./model.js").Model} model
 * @property {import("./viewer.js").Viewer} viewer
 * @property {import("./timeline.js").Timeline} timeline
 * @property {import("./jobs.js").JobList} jobs
 * @property {() => boolean} isValid Whether the scene is free of mistakes.
 * @property {() => void} revealMistake
 */

const REPEAT_MILLISECONDS = 2000; // The same job, asked for again this soon, is taken to be one slip of the finger.

/** @param {string[]} notes */
const showNotes = (notes) => notify("export", notes.length ? { lines: notes, tone: "note", dismissible: true } : null);

export class ExportPanel {
  #formatList = find("format", HTMLSelectElement);
  /** @type {{identity: string, job: Job, at: number} | null} */ #submitted = null;
  #listedKind = "";
  #formats;
  #host;

  /**
   * @param {import("./daemon.js").Format[]} formats
   * @param {Host} host
   */
  constructor(formats, host) {
    this.#formats = formats;
    this.#host = host;
    const choose = (/** @type {object} */ choice) =>
      host.model.change((old) => ({ ...old, ...choice }), { minor: true });
    this.#formatList.onchange = () => choose({ format: this.#formatList.value });
    onChoice("span", (span) => {
      choose({ span });
      if (span === "moment") host.timeline.pause();
    });
    this.#onExport("download", (plan, signal) => this.#download(plan, signal));
    this.#onExport("submit", (plan, signal) => this.#submit(plan, signal));
    this.#onExport("copy", async (plan) => {
      getSelection()?.selectAllChildren(find("curl")); // Over plain HTTP there is no clipboard, but there is a selection.
      await navigator.clipboard?.writeText(curlCommand(plan));
    });
  }

  get #format() {
    const { scene, kind } = this.#host.model;
    return this.#formats.filter(({ name }) => name === (scene.format || kind.formats[0]))[0];
  }

  get #plan() {
    const { model, viewer, timeline } = this.#host;
    const { info, pose, camera, revision, viewDistance } = viewer;
    const shown = { time: timeline.moment, info, pose, camera, revision, viewDistance };
    return planExport(model.kind, model.scene, this.#format, shown);
  }

  render() {
    const { kind, scene } = this.#host.model;
    if (this.#listedKind !== kind.name) {
      const offered = this.#formats.filter(({ name }) => kind.formats.includes(name));
      this.#formatList.replaceChildren(
        ...offered.map(({ name, description }) => make("option", { title: description }, name)),
      );
      this.#listedKind = kind.name;
    }
    const [plan, valid] = [this.#plan, this.#host.isValid()];
    const [width, height] = ["width", "height"].map((name) => valueOf(kind, scene.params, name));
    update(this.#formatList, { value: plan.format, title: this.#format.description });
    find("span").hidden = !plan.animation;
    press(find("span"), plan.span);
    update(find("span-name"), { textContent: plan.animation?.whole ? "Whole animation" : "From here on" });
    update(find("span-frames"), { textContent: count(plan.animation?.frames ?? 1, "frame") });
    update(find("download"), { textContent: plan.files > 1 ? `Download ${count(plan.files, "file")}` : "Download" });
    update(find("curl"), { textContent: valid ? curlCommand(plan) : "There is nothing to export yet." });
    const flies = kind.endless && scene.steering === "fly" && !plan.params.view_distance;
    const corner = flies && JSON.stringify(valueOf(kind, plan.params, "origin"));
    update(find("scope"), { textContent: corner ? `Exports hold only the window at ${corner}.` : "" });
    find("export").classList.toggle("blocked", !valid);
    find("crop").hidden = !this.#format.picture;
    find("crop").style.aspectRatio = `${width} / ${height}`;
  }

  /**
   * The plan is made once the daemon has answered for the scene, since the click may itself have ended some typing.
   * @type {(id: string, action: (plan: Plan, signal: AbortSignal) => Promise<unknown>) => void}
   */
  #onExport(id, action) {
    const { viewer, timeline, isValid, revealMistake } = this.#host;
    onSingleClick(find(id), () =>
      runTask("export", async (report, signal) => {
        if (this.#plan.usesClock) timeline.pause();
        report("Waiting for the daemon…");
        await viewer.subscriber.answered(signal);
        if (!isValid()) return revealMistake();
        if (this.#plan.usesClock) timeline.pause();
        report(`Making ${this.#plan.name}…`);
        await action(this.#plan, signal);
      }),
    );
  }

  /** @type {(plan: Plan, signal: AbortSignal) => Promise<Job>} */
  async #submit(plan, signal) {
    // Not the plan's parameters: opening the list of jobs narrows the view, which frames the scene anew.
    const identity = JSON.stringify([
      plan.kind,
      plan.span,
      plan.format,
      this.#host.model.scene.params,
      plan.params.revision,
    ]);
    const last = this.#submitted;
    if (last?.identity === identity && performance.now() - last.at < REPEAT_MILLISECONDS) return last.job;
    const job = await (await post("/v1/jobs", jobRequest(plan), signal)).json();
    this.#submitted = { identity, job, at: performance.now() };
    this.#host.jobs.open(true);
    return job;
  }

  /** @type {(plan: Plan, signal: AbortSignal) => Promise<void>} */
  async #download(plan, signal) {
    if (plan.zipped) return this.#downloadZip(plan, signal);
    const reply = await post(`/v1/run/${plan.name}`, plan.params, signal);
    save(await reply.blob(), plan.name);
    showNotes(JSON.parse(`[${reply.headers.get("Isoforge-Notes") ?? ""}]`));
  }

  /** @type {(plan: Plan, signal: AbortSignal) => Promise<void>} */
  async #downloadZip(plan, signal) {
    let job = await this.#submit(plan, signal);
    const path = `/v1/jobs/${job.id}`;
    signal.onabort = () => post(`${path}/cancel`, {});
    while (!job.finished) job = await (await request(path, { headers: { Prefer: "wait=30" }, signal })).json();
    if (job.status !== "succeeded") throw new Problem(job.error ?? { detail: `The job was ${job.status}.` });
    save(await (await request(`${path}/files.zip`, { signal })).blob(), plan.name);
    showNotes(job.notes);
  }
}
