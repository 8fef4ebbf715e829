// Drives the inspector in headless Chromium. tests/api/test_inspector.py starts the daemon and sets the variables.
import { execSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { chromium } from "playwright-core";
import { instrument } from "./instruments.js";

export const { ISOFORGE_URL: url, ISOFORGE_TOKEN: token, ISOFORGE_CHROMIUM: executablePath } = process.env;
export const input = (path) => readFileSync(new URL(`../inputs/${path}`, import.meta.url), "utf8");

/** What must never happen on any page. */
export const faults = [];

export const browser = await chromium.launch({
  executablePath,
  args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"],
});

/** A volume whose values rise from the middle outward, from `low` to about `low + 50`. */
export function volumeFile(low) {
  const values = Array.from({ length: 6 ** 3 }, (_, i) =>
    [i % 6, Math.floor(i / 6) % 6, Math.floor(i / 36)].reduce(
      (sum, at, axis) => sum + (axis + 2) * (at - 2.5) ** 2,
      low,
    ),
  );
  return `NRRD0004\ntype: float\ndimension: 3\nsizes: 6 6 6\nencoding: text\n\n${values.join(" ")}\n`;
}

/** Two balls, which part as the frames go by. */
export const particleFile = (frame) => `x,y,z,radius\n0,0,0,1\n${1 + frame / 4},0.5,0,${0.5 + frame / 20}\n`;

/** The share of two thumbnails' pixels that differ visibly. */
export function difference(a, b) {
  let count = 0;
  for (let i = 0; i < a.length; i += 4) count += [0, 1, 2].some((part) => Math.abs(a[i + part] - b[i + part]) > 24);
  return count / (a.length / 4);
}

/** The triangles and the area of a binary STL. */
export function measureStl(bytes) {
  const triangles = bytes.readUInt32LE(80);
  let area = 0;
  for (let at = 96; at < 96 + 50 * triangles; at += 50) {
    const edge = (corner) =>
      [0, 4, 8].map((part) => bytes.readFloatLE(at + 12 * corner + part) - bytes.readFloatLE(at + part));
    const [u, v] = [edge(1), edge(2)];
    area += Math.hypot(u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]) / 2;
  }
  return { triangles, area };
}

/** The bytes of the one file that a shell command writes. */
export function runCommand(command) {
  const cwd = mkdtempSync(`${tmpdir()}/inspector-`);
  try {
    execSync(command, { cwd, stdio: "pipe", env: { ...process.env, no_proxy: "*" } });
    return readFileSync(`${cwd}/${readdirSync(cwd)[0]}`);
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

export class Inspector {
  static async create() {
    const page = await browser.newPage({
      viewport: { width: 860, height: 400 },
      deviceScaleFactor: 0.5,
      reducedMotion: "reduce",
    });
    page.setDefaultTimeout(Number(process.env.PATIENCE) * 1000);
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => faults.push(`a dialog said ${dialog.message()}`) && dialog.dismiss());
    page.on("request", (request) => request.url().includes(url) || faults.push(`it loaded ${request.url()}`));
    page.on("console", (message) => /WebGL:|Content Security/.test(message.text()) && faults.push(message.text()));
    await page.addInitScript(instrument);
    return Object.assign(new Inspector(), { page });
  }

  button = (name) => this.page.getByRole("button", { name, exact: true });
  control = (name) => this.page.locator(`[data-param=${name}]`);
  box = (name) => this.control(name).locator("input.number, textarea").first();
  error = (name) => this.control(name).locator(".error");
  notice = (key) => this.page.locator(`[data-notice=${key}]`);
  text = (id) => this.page.locator(`#${id}`).textContent();
  fileNames = () => this.page.locator(".files .name").allTextContents();
  fragment = () => this.page.evaluate(() => location.hash.slice(1));
  param = async (name) => new URLSearchParams(await this.fragment()).get(name);
  chooseFormat = (name) => this.page.getByLabel("Format").selectOption(name);
  chooseSpan = (span) => this.page.locator(`#span [value=${span}]`).click();
  visit = (kind) => this.page.locator(`#kinds [value=${kind}]`).click();
  nextFrame = () => this.page.evaluate(() => globalThis.instruments.nextFrame());

  /** The page's clock stands still but for this, so a test is the same on any machine. */
  elapse = (seconds) => this.page.evaluate((amount) => globalThis.instruments.elapse(amount), seconds);

  /** Waits until the stage shows the scene. */
  async settle() {
    await this.page.locator("#kinds button").first().waitFor({ state: "attached" });
    await this.nextFrame();
    await this.page.locator("#stage[aria-busy=false]").waitFor({ state: "attached" });
  }

  /** Follows a link to the page that is open. */
  async open(fragment) {
    await this.page.evaluate((hash) => {
      if (location.hash === `#${hash}`) return;
      const opened = new Promise((resolve) => addEventListener("popstate", () => resolve(), { once: true }));
      location.hash = hash;
      return opened;
    }, fragment);
    await this.settle();
  }

  /** Back is -1, and Forward 1. */
  traverse(steps) {
    return this.page.evaluate((delta) => {
      history.go(delta);
      return new Promise((resolve) => addEventListener("popstate", () => resolve(), { once: true }));
    }, steps);
  }

  async type(name, text) {
    await this.box(name).fill(text);
    await this.box(name).blur();
  }

  async drag(x, y) {
    const stage = await this.page.locator("#stage").boundingBox();
    const start = [stage.x + stage.width / 2, stage.y + stage.height - 50];
    await this.page.mouse.move(...start);
    await this.page.mouse.down();
    await this.page.mouse.move(start[0] + x, start[1] + y, { steps: 2 });
    await this.page.mouse.up();
  }

  /** Drops [name, text] pairs, and waits until they have been dealt with. */
  async drop(files) {
    await this.page.evaluate((list) => {
      const dataTransfer = new DataTransfer();
      for (const [name, text] of list) dataTransfer.items.add(new File([text], name));
      document.getElementById("stage").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }, files);
    await this.page.locator(".notice.progress", { hasText: "Uploading" }).waitFor({ state: "detached" });
  }

  async download(button = this.page.locator("#download")) {
    const [saved] = await Promise.all([this.page.waitForEvent("download"), button.click()]);
    await this.page.locator(".notice.progress", { hasText: "Making" }).waitFor({ state: "detached" });
    return { name: saved.suggestedFilename(), bytes: readFileSync(await saved.path()) };
  }

  /** A thumbnail of the middle of the stage, 3 wide to 2 high, as RGBA. */
  async look() {
    await this.settle();
    return this.page.evaluate(() =>
      globalThis.instruments.shrink(document.querySelector("#stage canvas:not([hidden])")),
    );
  }

  /** The same of a picture file. */
  shrink(png) {
    return this.page.evaluate(async (base64) => {
      const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
      return globalThis.instruments.shrink(new Blob([bytes]));
    }, png.toString("base64"));
  }

  /** The triangles and the area that the stream has put on the stage. */
  async measureView() {
    await this.settle();
    return this.page.evaluate(() => globalThis.instruments.measureStream());
  }
}
