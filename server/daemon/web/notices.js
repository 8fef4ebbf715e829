// Messages over the view. Each has a key, and stays until whoever owns that key replaces or removes it.
import { nameAssets } from "./assets.js";
import { find, iconButton, make, update } from "./dom.js";

/**
 * @typedef {object} Notice
 * @property {string[]} lines
 * @property {"note" | "error" | "progress"} tone
 * @property {{label: string, run: () => void}} [action]
 * @property {boolean} [dismissible]
 */

/** @type {Map<string, {form: string, text: HTMLElement, element: HTMLElement}>} */
const shown = new Map();

/** @type {(key: string, notice: Notice | null) => void} */
export function notify(key, notice) {
  const textContent = notice?.lines.map(nameAssets).join("\n") ?? "";
  const form = notice && `${notice.tone} ${notice.action?.label}`;
  const old = shown.get(key);
  if (old?.form === form) return update(old.text, { textContent });
  old?.element.remove();
  shown.delete(key);
  if (!notice || !form) return;

  const { tone, action, dismissible } = notice;
  const text = make("p", { textContent });
  const element = make("div", { className: `notice ${tone}`, role: tone === "error" ? "alert" : "status" }, text);
  element.dataset.notice = key;
  if (action) element.append(make("button", { onclick: action.run }, action.label));
  if (dismissible) element.append(iconButton("×", "Dismiss", () => notify(key, null)));
  find("notices").append(element);
  shown.set(key, { form, text, element });
}

/** @type {(key: string, failure: unknown) => void} */
export const notifyFailure = (key, failure) =>
  notify(key, {
    lines: [failure instanceof Error ? failure.message : String(failure)],
    tone: "error",
    dismissible: true,
  });

let tasks = 0;

/**
 * Shows a task's progress and a Cancel button for exactly as long as it runs. A failure is then shown under `key`.
 * @type {(key: string, task: (report: (text: string) => void, signal: AbortSignal) => Promise<unknown>) => Promise<void>}
 */
export async function runTask(key, task) {
  const [controller, progressKey] = [new AbortController(), `task-${++tasks}`];
  const action = { label: "Cancel", run: () => controller.abort() };
  notify(key, null);
  try {
    await task((text) => notify(progressKey, { lines: [text], tone: "progress", action }), controller.signal);
  } catch (failure) {
    if (!controller.signal.aborted) notifyFailure(key, failure);
  } finally {
    notify(progressKey, null);
  }
}
