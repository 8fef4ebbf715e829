// The editor for a parameter that names files: a list that can be added to, reordered and thinned.
import { assetName, assets, assetSummary, catalog } from "./assets.js";
import { count, iconButton, make, onSingleClick } from "./dom.js";
import { fileIds, filesValue, placeholders, takesList } from "./file_params.js";
import { sortByName } from "./name_order.js";

/** @type {import("./editors.js").EditorMaker} */
export function fileEditor(schema, host) {
  /** @type {string[]} */
  let ids = [];
  let rendered = { given: /** @type {unknown} */ (null), revision: -1 };
  let dragged = -1;
  const choose = (/** @type {string[]} */ chosen) => host.change(filesValue(schema, chosen));

  const list = make("ol", { className: "files" });
  const menu = make("select", { onchange: () => choose([...ids, menu.value]) });
  const picker = make("input", { type: "file", hidden: true, multiple: true });
  picker.onchange = () => {
    if (picker.files?.length) host.upload([...picker.files]);
    picker.value = "";
  };
  const total = make("span", { className: "quiet" });
  const sort = make(
    "button",
    { className: "plain", onclick: () => choose(sortByName(ids, assetName)) },
    "Sort by name",
  );
  const footer = make("p", { className: "list-footer" }, total, sort);

  /** @type {(from: number, to: number) => void} */
  function move(from, to) {
    const others = ids.filter((_, index) => index !== from);
    choose([...others.slice(0, to), ids[from], ...others.slice(to)]);
  }

  /** @type {(text: string, label: string, from: number, to: number) => HTMLElement} The focus moves with the file. */
  function moveButton(text, label, from, to) {
    const button = iconButton(text, label, () => {
      move(from, to);
      const buttons = [...(list.children[to]?.querySelectorAll("button") ?? [])].filter((each) => !each.disabled);
      (buttons.find((each) => each.textContent === text) ?? buttons[0])?.focus();
    });
    button.disabled = to < 0 || to >= ids.length;
    return button;
  }

  /** @type {(name: string, detail: string) => HTMLElement} */
  const caption = (name, detail) =>
    make("div", {}, make("span", { className: "name" }, name), make("small", {}, detail));

  /** @type {(id: string, index: number) => HTMLElement} */
  function row(id, index) {
    const name = assetName(id);
    const item = make("li", { draggable: ids.length > 1 }, caption(name, assetSummary(id)));
    if (ids.length > 1)
      item.append(
        moveButton("↑", `Move ${name} up`, index, index - 1),
        moveButton("↓", `Move ${name} down`, index, index + 1),
      );
    const remove = () => choose(ids.filter((_, other) => other !== index));
    item.append(onSingleClick(iconButton("×", `Remove ${name}`), remove));
    item.ondragstart = () => (dragged = index);
    item.ondragend = () => (dragged = -1);
    item.ondragover = (event) => {
      if (dragged >= 0) event.preventDefault();
    };
    item.ondrop = () => {
      if (dragged >= 0) move(dragged, index);
      dragged = -1;
    };
    return item;
  }

  return {
    elements: [list, footer, menu, make("button", { onclick: () => picker.click() }, "Upload…"), picker],
    show({ given }) {
      if (given === rendered.given && catalog.revision === rendered.revision) return;
      rendered = { given, revision: catalog.revision };
      ids = fileIds(given);
      const standIns = placeholders(schema, ids).map((id) =>
        make("li", { className: "placeholder" }, caption(id, "Stands in until you add another")),
      );
      list.replaceChildren(...standIns, ...ids.map(row));
      footer.hidden = ids.length < 2;
      total.textContent = count(ids.length, "file");
      const stored = [...assets.values()].filter(({ type }) => type === schema["x-asset"]).map(({ id }) => id);
      menu.replaceChildren(
        new Option(takesList(schema) ? "Add…" : "Choose…", ""),
        ...[...(schema["x-names"] ?? []), ...sortByName(stored, assetName)].map((id) => new Option(assetName(id), id)),
      );
    },
  };
}
