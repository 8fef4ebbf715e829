// Turns dropped files and folders into uploads: each model or header goes with its side files, as one zip.
// The user has chosen the files, so the page needs no grammar: a side file is one whose name the model mentions.
import { zip } from "./zip.js";

/** @typedef {{path: string, file: File}} Dropped */

const NAMES_OTHERS = /\.(gltf|glb|obj|fbx|dae|nhdr|mhd|hdr|hdr\.gz)$/i;
const HIDDEN = /^(\.|__MACOSX$|Thumbs\.db$|desktop\.ini$)/i;
const [HEAD_BYTES, MOST_TEXT_BYTES] = [1 << 20, 256 << 20];

/** @type {(entry: FileSystemEntry) => Promise<Dropped[]>} */
async function walk(entry) {
  if (entry.isFile) {
    const file = await new Promise((...settle) => /** @type {FileSystemFileEntry} */ (entry).file(...settle));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((...settle) => reader.readEntries(...settle));
    if (!batch.length) return found.flat();
    found.push(...(await Promise.all(batch.filter(({ name }) => !HIDDEN.test(name)).map(walk))));
  }
}

/** @type {(files: File[]) => Dropped[]} */
export const pickedFiles = (files) => files.map((file) => ({ path: file.name, file }));

/** @type {(transfer: DataTransfer) => Promise<Dropped[]>} A drop can be read only while its event lasts. */
export async function droppedFiles(transfer) {
  const lists = [...transfer.items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? walk(entry) : pickedFiles(file ? [file] : []);
  });
  return (await Promise.all(lists)).flat();
}

/** @type {(text: string) => string} */
const literally = (text) => text.replace(/[^\w]/g, "\\$&");

/** @type {(file: File) => Promise<(name: string) => boolean>} */
async function mentionsOf(file) {
  const stem = file.name.match(/^(.*)\.hdr(\.gz)?$/i)?.[1];
  if (stem) return (name) => name.replace(/\.img(\.gz)?$/i, "") === stem && name !== stem;
  const isHeader = /\.(nhdr|mhd)$/i.test(file.name);
  const hasLines = isHeader || /\.(obj|mtl)$/i.test(file.name);
  let text = await file.slice(0, hasLines ? HEAD_BYTES : MOST_TEXT_BYTES).text();
  if (hasLines) text = text.replace(/^#.*/gm, "");
  if (isHeader) text = text.slice(text.search(/^(data ?file|ElementDataFile)/im));
  const series = isHeader && text.match(/([^\s/\\:=]*)%\d*[diu](\S*)/);
  if (series) return (name) => new RegExp(`^${literally(series[1])} *-?\\d+${literally(series[2])}$`).test(name);
  return (name) => {
    const spellings = [name, encodeURI(name), encodeURIComponent(name)].map(literally).join("|");
    return new RegExp(`(?<![\\w.-])(${spellings})(?!\\.\\w)`, "i").test(text);
  };
}

/** @type {(model: Dropped, others: Dropped[]) => Promise<Dropped[]>} The model comes first. */
async function gather(model, others) {
  const gathered = new Set([model]);
  for (const { file } of gathered) {
    if (file !== model.file && !/\.mtl$/i.test(file.name)) continue;
    const mentions = await mentionsOf(file);
    for (const other of others) if (mentions(other.file.name)) gathered.add(other);
  }
  return [...gathered];
}

/** @type {(dropped: Dropped[]) => Promise<Dropped[][]>} Each group is one upload, which is named after its first. */
export async function groupFiles(dropped) {
  const others = dropped.filter(({ path }) => !NAMES_OTHERS.test(path));
  const groups = [];
  for (const model of dropped.filter(({ path }) => NAMES_OTHERS.test(path))) {
    const folder = model.path.slice(0, -model.file.name.length);
    const near = others.filter(({ path }) => path.startsWith(folder));
    groups.push(near.length ? await gather(model, near) : [model]);
  }
  const used = new Set(groups.flat());
  return [...groups, ...others.filter((other) => !used.has(other)).map((other) => [other])];
}

/** @param {Dropped[]} group */
export async function packGroup(group) {
  const [{ path, file }] = group;
  if (group.length === 1) return file;
  const start = path.length - file.name.length;
  return new File([await zip(group.map((each) => ({ ...each, path: each.path.slice(start) })))], file.name);
}
