// Uploads dropped or picked files, and adds each to the parameter that takes its type.
import { register, upload } from "./assets.js";
import { count } from "./dom.js";
import { editedBox } from "./editors.js";
import { editFiles, fileIds, fileParams, filesValue, takesList } from "./file_params.js";
import { sortByName } from "./name_order.js";
import { notify, runTask } from "./notices.js";
import { droppedFiles, groupFiles, packGroup, pickedFiles } from "./side_files.js";

/**
 * @typedef {import("./assets.js").Asset} Asset
 * @typedef {import("./daemon.js").Params} Params
 * @typedef {import("./side_files.js").Dropped} Dropped
 */

export class Uploads {
  #queue = Promise.resolve(); // Drops are added in the order in which they were made.
  #model;
  #change;

  /**
   * @param {import("./model.js").Model} model
   * @param {(changes: Params) => void} change
   */
  constructor(model, change) {
    this.#model = model;
    this.#change = change;
    model.listen(({ continuous }) => continuous || notify("files", null));
    document.ondragover = (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.add("dropping");
    };
    document.ondragleave = () => document.body.classList.remove("dropping");
    document.ondrop = (event) => {
      document.body.classList.remove("dropping");
      if (!event.dataTransfer?.files.length) return;
      event.preventDefault();
      this.#enqueue(droppedFiles(event.dataTransfer));
    };
  }

  /** @param {File[]} files */
  add(files) {
    this.#enqueue(Promise.resolve(pickedFiles(files)));
  }

  /** @param {Promise<Dropped[]>} dropped */
  #enqueue(dropped) {
    this.#queue = this.#queue.then(() => runTask("upload", (report, signal) => this.#upload(dropped, report, signal)));
  }

  /** @type {(dropped: Promise<Dropped[]>, report: (text: string) => void, signal: AbortSignal) => Promise<void>} */
  async #upload(dropped, report, signal) {
    report("Uploading…");
    const files = sortByName(await groupFiles(await dropped), ([{ path }]) => path);
    const [added, failures] = [/** @type {Asset[]} */ ([]), /** @type {string[]} */ ([])];
    for (const [index, group] of files.entries()) {
      const [{ file }] = group;
      report(`Uploading ${file.name}${files.length > 1 ? ` (${index + 1} of ${files.length})` : ""}…`);
      try {
        await file.slice(0, 1).arrayBuffer();
        added.push(await upload(await packGroup(group), signal));
      } catch (failure) {
        signal.throwIfAborted();
        const cause = failure instanceof DOMException ? "it cannot be read" : Object(failure).message;
        failures.push(`${file.name}: ${cause}`);
      }
    }
    register(added);
    for (const type of new Set(added.map((asset) => asset.type)))
      this.#use(added.filter((asset) => asset.type === type));
    if (!failures.length) return;
    const summary = added.length ? [`Left out ${failures.length} of ${count(files.length, "file")}.`] : [];
    notify("upload", { lines: [...summary, ...failures], tone: "error", dismissible: true });
  }

  /** @param {Asset[]} added All of one type. The kind on the screen is the first to be offered them. */
  #use(added) {
    const model = this.#model;
    const takers = [model.kind, ...model.kinds].flatMap((kind) =>
      fileParams(kind).map(([name, schema]) => ({ kind, name, schema })),
    );
    const taker = takers.find(({ schema }) => schema["x-asset"] === added[0].type);
    if (!taker) return;
    const { kind, name, schema } = taker;
    editedBox()?.blur();
    model.visit(kind.name);

    const ids = added.map(({ id }) => id);
    const listed = fileIds(model.scene.params[name]);
    const isNextScan = added[0].type === "volume" && listed.length + ids.length === 2;
    const kept = takesList(schema) && !isNextScan ? listed : [];
    this.#change({ [name]: filesValue(schema, [...kept, ...ids]) });
    if (kept.length) {
      const replace = () => this.#change({ ...editFiles(kind, model.scene.params, name, undefined), [name]: ids });
      const action = { label: "Keep only the new", run: replace };
      const lines = [`Added ${count(ids.length, "file")} to the ${kept.length} in the list.`];
      notify("files", { lines, tone: "note", action, dismissible: true });
    } else if (!takesList(schema) && ids.length > 1) {
      const lines = [`This is the last of ${count(ids.length, "file")}. The others are in the list under “${name}”.`];
      notify("files", { lines, tone: "note", dismissible: true });
    }
  }
}
