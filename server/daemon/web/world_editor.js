// The editor for the parameter `world`: it opens a stored world, or stores the terrain on the screen as a new one.
import { get } from "./daemon.js";
import { make, update } from "./dom.js";
import { asText } from "./editors.js";
import { notifyFailure } from "./notices.js";

async function listWorlds() {
  const names = [];
  for (let query = ""; ;) {
    const { worlds, next } = await get(`/v1/worlds${query}`);
    names.push(...worlds.map((/** @type {{name: string}} */ { name }) => name));
    if (!next) return names;
    query = `?cursor=${encodeURIComponent(next)}`;
  }
}

/** @type {import("./editors.js").EditorMaker} */
export function worldEditor(_, host) {
  /** @type {string[]} */
  let stored = [];
  let chosen = "";
  const list = make("select", { onchange: () => host.change(list.value || undefined) });
  const fillList = () => {
    const names = [...new Set(["", ...stored, chosen])];
    if (JSON.stringify(names) !== JSON.stringify([...list.options].map(({ value }) => value)))
      list.replaceChildren(...names.map((name) => new Option(name || "none", name)));
    update(list, { value: chosen });
  };
  const refresh = async () => {
    stored = await listWorlds();
    fillList();
  };
  // Others may have created worlds meanwhile.
  list.onpointerenter = list.onfocus = () => refresh().catch((failure) => notifyFailure("world", failure));
  refresh().catch(() => {}); // It is tried again, and reported, when the list is used.

  const name = make("input", { placeholder: "New name", ariaLabel: "Name of a new world", required: true });
  const create = make("button", { title: "Store this terrain, so that it can be sculpted and shared" }, "Create");
  const creation = make("form", { className: "creation" }, name, create);
  creation.onsubmit = async (event) => {
    event.preventDefault();
    if (!(await host.createWorld(name.value.trim()))) return;
    name.value = "";
    await refresh();
  };
  return {
    elements: [list, creation],
    show({ given }) {
      chosen = asText(given);
      fillList();
      update(creation, { hidden: chosen !== "" });
    },
  };
}
