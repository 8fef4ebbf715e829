// Making and finding elements. Text only ever enters the page as text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * @template {HTMLElement} [Type=HTMLElement]
 * @param {string} id
 * @param {new () => Type} [type]
 * @returns {Type}
 */
export function find(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof (type ?? HTMLElement))) throw new Error(`the page has no #${id}`);
  return /** @type {Type} */ (element);
}

/**
 * Sets only what differs, since even a change to the same value has the browser lay out and paint again.
 * @param {HTMLElement} element
 * @param {Record<string, string | boolean>} properties
 */
export function update(element, properties) {
  for (const [name, value] of Object.entries(properties)) {
    if (Reflect.get(element, name) !== value) Reflect.set(element, name, value);
  }
}

/**
 * Marks the one button of a group that has this value.
 * @param {HTMLElement} group
 * @param {string} value
 */
export function press(group, value) {
  for (const button of group.querySelectorAll("button")) button.ariaPressed = String(button.value === value);
}

/** @type {(id: string, choose: (value: string) => void) => void} For a group of buttons. */
export function onChoice(id, choose) {
  find(id).onclick = ({ target }) => {
    const button = /** @type {Element} */ (target).closest("button");
    if (button) choose(button.value);
  };
}

/**
 * Ignores the second click of a double click, which may land on a button that has only just come under the pointer,
 * and any click while the action runs.
 * @template {HTMLElement} Button
 * @param {Button} button
 * @param {() => unknown} action
 */
export function onSingleClick(button, action) {
  button.onclick = async ({ detail }) => {
    if (detail > 1 || button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    try {
      await action();
    } finally {
      button.ariaDisabled = "false";
    }
  };
  return button;
}

/** @type {(text: string, label: string, onclick?: () => void) => HTMLButtonElement} */
export const iconButton = (text, label, onclick) =>
  make("button", { className: "plain", title: label, ariaLabel: label, onclick }, text);

/** @type {(number: number, noun: string) => string} */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} bytes */
export function formatBytes(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}

/**
 * @param {Blob} blob
 * @param {string} name
 */
export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
