// The list of stored jobs, a page at a time, refreshed while it is open.
import { assetName, catalog, lookUpAssets, nameAssets } from "./assets.js";
import { get, locate, post, request } from "./daemon.js";
import { count, find, formatBytes, make, onSingleClick, save, update } from "./dom.js";
import { fileIds, fileParams } from "./file_params.js";
import { notifyFailure } from "./notices.js";

/**
 * @typedef {{name: string, url: string, format: string, bytes: number}} JobFile
 * @typedef {object} Job
 * @property {string} id
 * @property {string} kind
 * @property {string} status
 * @property {number} progress
 * @property {string} created
 * @property {string | null} finished
 * @property {import("./daemon.js").Params} params
 * @property {string[]} formats
 * @property {JobFile[]} files
 * @property {string[]} notes
 * @property {{detail: string} | null} error
 */

const PAGE_LENGTH = 30;
const REFRESH_MILLISECONDS = 1000;
const LARGEST_THUMBNAIL_BYTES = 8 << 20;
const MOST_NAMED_INPUTS = 3;

export class JobList {
  /** @type {Map<string, {status: string, row: HTMLElement}>} */ #rows = new Map();
  /** @type {string[]} One for each page that has been turned. */ #cursors = [];
  /** @type {Job[]} */ #jobs = [];
  #panel = find("jobs");
  #nextCursor = "";
  #requests = 0;
  #timer = 0;
  #kinds;
  #formats;

  /**
   * @param {import("./daemon.js").Kind[]} kinds
   * @param {import("./daemon.js").Format[]} formats
   */
  constructor(kinds, formats) {
    this.#kinds = kinds;
    this.#formats = formats;
    find("show-jobs").onclick = () => this.open(this.#panel.hidden);
    onSingleClick(find("newer"), () => this.#turnTo(this.#cursors.slice(0, -1)));
    onSingleClick(find("older"), () => this.#turnTo([...this.#cursors, this.#nextCursor]));
    catalog.addEventListener("change", () => this.#render());
  }

  /** @param {boolean} opened */
  open(opened) {
    this.#panel.hidden = !opened;
    find("show-jobs").ariaExpanded = String(opened);
    this.#turnTo([]);
  }

  /** Closes the list if it covers the form, as it does on a phone. */
  yieldToForm() {
    if (!find("form").offsetParent) this.open(false);
  }

  /** @param {string[]} cursors */
  async #turnTo(cursors) {
    this.#cursors = cursors;
    await this.#refresh();
    find("job-list").scrollTop = 0;
  }

  async #refresh() {
    const [number, cursor] = [++this.#requests, this.#cursors.at(-1)];
    clearTimeout(this.#timer);
    if (this.#panel.hidden) return;
    const query = new URLSearchParams({ limit: String(PAGE_LENGTH), ...(cursor && { cursor }) });
    const page = document.hidden ? null : await get(`/v1/jobs?${query}`).catch((failure) => ({ failure }));
    if (number !== this.#requests) return; // A later reply is on its way.
    this.#timer = setTimeout(() => this.#refresh(), REFRESH_MILLISECONDS);
    if (!page) return;
    const empty = cursor ? "There are no older jobs." : "No jobs yet. “Run as job” queues one and keeps its files.";
    find("job-note").textContent = page.failure?.message ?? (page.jobs.length ? "" : empty);
    if (page.failure) return;
    [this.#jobs, this.#nextCursor] = [page.jobs, page.next];
    update(find("newer"), { disabled: !cursor });
    update(find("older"), { disabled: !page.next });
    find("pages").hidden = !cursor && !page.next;
    this.#render();
    await lookUpAssets(this.#jobs.flatMap((job) => this.#inputIds(job)));
  }

  /** A row is remade only when its status changes, so that it keeps the keyboard's focus. */
  #render() {
    const list = find("job-list");
    for (const [id, { status, row }] of this.#rows) {
      if (this.#jobs.some((job) => job.id === id && job.status === status)) continue;
      row.remove();
      this.#rows.delete(id);
    }
    this.#jobs.forEach((job, index) => {
      const row = this.#rows.get(job.id)?.row ?? list.insertBefore(this.#row(job), list.children[index] ?? null);
      this.#rows.set(job.id, { status: job.status, row });
      row.querySelector("progress")?.setAttribute("value", String(job.progress));
      update(/** @type {HTMLElement} */ (row.querySelector(".job-inputs")), { textContent: this.#describeInputs(job) });
    });
  }

  /** @param {Job} job */
  #inputIds(job) {
    const params = this.#kinds.filter(({ name }) => name === job.kind).flatMap(fileParams);
    return params.flatMap(([name]) => fileIds(job.params[name]));
  }

  /** @param {Job} job */
  #describeInputs(job) {
    const names = this.#inputIds(job).map(assetName);
    if (names.length > MOST_NAMED_INPUTS) return `${names[0]} … ${names.at(-1)} (${count(names.length, "file")})`;
    if (names.length) return names.join(" → ");
    const { balls, count: particles, field, preset, seed, size } = job.params;
    if (balls) return count(balls.length, "ball");
    const source = particles ? `emitter of ${count(particles, "particle")}` : field ? "own field" : (preset ?? "noise");
    return [source, `seed ${seed}`, ...(size ? [`${size.join("×")} cells`] : [])].join(", ");
  }

  /** @param {Job} job */
  #describeOutput({ params, formats, files }) {
    const pictures = this.#formats.some(({ name, picture }) => picture && formats.includes(name));
    const bytes = files.reduce((sum, file) => sum + file.bytes, 0);
    const facts = [
      count(params.frames, "frame"),
      pictures && `${params.width}×${params.height}`,
      bytes && formatBytes(bytes),
    ];
    return [formats.join(", "), ...facts].filter(Boolean).join(" · ");
  }

  /** @type {(label: string, action: () => Promise<unknown>) => HTMLButtonElement} */
  #button(label, action) {
    const run = () =>
      action().then(
        () => this.#refresh(),
        (failure) => notifyFailure("jobs", failure),
      );
    return onSingleClick(make("button", {}, label), run);
  }

  /**
   * Delete asks first, and Keep takes the place under the pointer. Cancel has a place of its own, on the left.
   * @param {Job} job
   */
  #actions(job) {
    const path = `/v1/jobs/${job.id}`;
    const actions = make("p", { className: "actions" });
    if (!job.finished) {
      actions.append(this.#button("Cancel", () => post(`${path}/cancel`, {})));
      return actions;
    }
    const file = job.files.length > 1 ? { url: `${path}/files.zip`, name: `${job.kind}-${job.id}.zip` } : job.files[0];
    const download = this.#button("Download", async () => save(await (await request(file.url)).blob(), file.name));
    const confirm = this.#button("Delete for good", () => request(path, { method: "DELETE" }));
    const [ask, keep] = ["Delete", "Keep"].map((label) => make("button", { className: "right" }, label));
    /** @type {(first: HTMLElement, second: HTMLElement) => void} */
    const offer = (first, second) => {
      actions.replaceChildren(first, second);
      second.focus();
    };
    download.hidden = !file;
    confirm.className = "danger";
    onSingleClick(ask, () => offer(confirm, keep));
    onSingleClick(keep, () => offer(download, ask));
    actions.append(download, ask);
    return actions;
  }

  /** @param {Job} job */
  #row(job) {
    const when = new Date(job.created).toLocaleString(undefined, { dateStyle: "short", timeStyle: "short" });
    const status = make("span", { className: `status ${job.status}` }, job.status);
    const heading = make(
      "div",
      {},
      make("p", {}, make("b", {}, job.kind), status),
      make("p", { className: "job-inputs" }),
      make("p", { className: "quiet" }, this.#describeOutput(job)),
      job.finished ? make("p", { className: "quiet" }, when) : make("progress", { ariaLabel: "Progress" }),
    );
    const notes = job.notes.map((note) => make("p", { className: "note" }, nameAssets(note)));
    const tileset = job.files.find(({ name }) => name === "tileset.json");
    if (tileset) notes.push(make("p", { className: "tileset-url", title: "For an engine" }, locate(tileset.url).href));
    if (job.status === "failed") notes.push(make("p", { className: "error" }, nameAssets(job.error?.detail ?? "")));
    return make("li", { title: job.id }, this.#thumbnail(job), heading, ...notes, this.#actions(job));
  }

  /** @param {Job} job */
  #thumbnail(job) {
    const frame = make("div", { className: "thumbnail" }, job.formats[0]);
    const viewable = this.#formats.filter(({ media_type }) => /^image\/(a?png|jpeg|gif)$/.test(media_type));
    const file = job.files.find(
      ({ format, bytes }) => viewable.some(({ name }) => name === format) && bytes <= LARGEST_THUMBNAIL_BYTES,
    );
    const load = async (/** @type {JobFile} */ { url, name }) => {
      const src = URL.createObjectURL(await (await request(url)).blob());
      frame.replaceChildren(make("img", { src, alt: name, onload: () => URL.revokeObjectURL(src) }));
    };
    if (file) load(file).catch((failure) => (frame.title = failure.message));
    return frame;
  }
}
