// The list of stored jobs, refreshed while it is open.
import { get, post, request } from "./daemon.js";
import { find, make, notify, save } from "./dom.js";

/**
 * @typedef {{name: string, url: string, format: string, bytes: number}} JobFile
 * @typedef {object} Job
 * @property {string} id
 * @property {string} kind
 * @property {string} status
 * @property {number} progress
 * @property {string} created
 * @property {string[]} formats
 * @property {JobFile[]} files
 * @property {{detail: string} | null} error
 */

const SHOWN = 30;
const REFRESH_MILLISECONDS = 1000;
const LARGEST_THUMBNAIL_BYTES = 8 << 20;

export class JobList {
  /** @type {Map<string, {status: string, row: HTMLElement}>} */ #rows = new Map();
  #panel = find("jobs");
  #timer = 0;
  #pictures;

  /** @param {import("./daemon.js").Format[]} formats */
  constructor(formats) {
    this.#pictures = formats
      .filter((format) => /^image\/(a?png|jpeg)$/.test(format.media_type))
      .map(({ name }) => name);
    find("show-jobs").onclick = () => this.open(this.#panel.hidden);
  }

  /** @param {boolean} opened */
  open(opened) {
    this.#panel.hidden = !opened;
    find("show-jobs").ariaExpanded = String(opened);
    this.#refresh();
  }

  async #refresh() {
    if (this.#panel.hidden) return;
    try {
      if (!document.hidden) this.#show((await get(`/v1/jobs?limit=${SHOWN}`)).jobs);
    } catch (failure) {
      find("job-note").textContent = /** @type {Error} */ (failure).message;
    }
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#refresh(), REFRESH_MILLISECONDS);
  }

  /** @param {Job[]} jobs A row is remade only when its status changes, so that it keeps the keyboard's focus. */
  #show(jobs) {
    const list = find("job-list");
    for (const [id, { status, row }] of this.#rows) {
      if (jobs.some((job) => job.id === id && job.status === status)) continue;
      row.remove();
      this.#rows.delete(id);
    }
    jobs.forEach((job, index) => {
      const row = this.#rows.get(job.id)?.row ?? list.insertBefore(this.#row(job), list.children[index] ?? null);
      this.#rows.set(job.id, { status: job.status, row });
      row.querySelector("progress")?.setAttribute("value", String(job.progress));
    });
    find("job-note").textContent = jobs.length ? "" : "No jobs yet. “Run as job” queues one and keeps its files.";
  }

  /** @type {(label: string, action: () => Promise<unknown>) => HTMLElement} */
  #button(label, action) {
    return make(
      "button",
      {
        onclick: () =>
          action().then(
            () => this.#refresh(),
            (failure) => notify(failure.message),
          ),
      },
      label,
    );
  }

  /** @param {Job} job */
  #row(job) {
    const path = `/v1/jobs/${job.id}`;
    const ended = job.status !== "queued" && job.status !== "running";
    const file = job.files.length > 1 ? { url: `${path}/files.zip`, name: `${job.kind}-${job.id}.zip` } : job.files[0];
    const actions = make("p");
    if (file)
      actions.append(this.#button("Download", async () => save(await (await request(file.url)).blob(), file.name)));
    actions.append(
      ended
        ? this.#button("Delete", () => request(path, { method: "DELETE" }))
        : this.#button("Cancel", () => post(`${path}/cancel`, {})),
    );
    const title = make(
      "p",
      {},
      make("b", {}, job.kind),
      make("span", { className: `status ${job.status}` }, job.status),
    );
    const when = new Date(job.created).toLocaleString(undefined, { dateStyle: "short", timeStyle: "short" });
    const state = ended
      ? make("p", { className: job.status === "failed" ? "error" : "quiet" }, job.error?.detail ?? when)
      : make("progress", { ariaLabel: "Progress" });
    return make("li", { title: job.id }, this.#thumbnail(job), make("div", {}, title, state, actions));
  }

  /** @param {Job} job */
  #thumbnail(job) {
    const frame = make("div", { className: "thumbnail" }, job.formats.join(", "));
    const file = job.files.find(
      ({ format, bytes }) => this.#pictures.includes(format) && bytes <= LARGEST_THUMBNAIL_BYTES,
    );
    const load = async (/** @type {JobFile} */ { url, name }) => {
      const src = URL.createObjectURL(await (await request(url)).blob());
      frame.replaceChildren(make("img", { src, alt: name, onload: () => URL.revokeObjectURL(src) }));
    };
    if (file) load(file).catch((failure) => (frame.title = failure.message));
    return frame;
  }
}
