// Models that are dropped with their side files.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { browser, faults, Inspector, url } from "./browser.js";

const tetrahedron = (size) => `v 0 0 0\nv ${size} 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n`;
const FILES = {
  "pose2.obj": `mtllib größe.mtl\n${tetrahedron(2)}`,
  "pose10.obj": `# not größe.mtl\nmtllib plain.mtl\n${tetrahedron(3)}`,
  "größe.mtl": "newmtl a\nmap_Kd maps/a b.png\n",
  "plain.mtl": "newmtl b\n",
  "maps/a b.png": "a texture",
  ".DS_Store": "junk",
};

const folder = mkdtempSync(join(tmpdir(), "isoforge-"));
for (const [name, text] of Object.entries(FILES)) {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), text);
}
const user = await Inspector.create();
const add = (name) => execFileSync(process.env.ISOFORGE_CLI, ["assets", "add", join(folder, name), "--json"]);

await test("a dropped folder gives each model with its own side files", async () => {
  await user.page.goto(`${url}/#kind=morph`);
  await user.settle();
  const devtools = await user.page.context().newCDPSession(user.page);
  const data = { items: [], files: [folder], dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"])
    await devtools.send("Input.dispatchDragEvent", { type, x: 600, y: 300, data });
  await user.page.locator(".files li", { hasText: "pose10.obj" }).waitFor();
  assert.deepEqual(await user.fileNames(), ["pose2.obj", "pose10.obj"]);
  assert.equal(await user.notice("upload").count(), 0);

  const { assets } = await (await user.page.request.get(`${url}/v1/assets`)).json();
  for (const { id, name } of assets) assert.equal(JSON.parse(add(name)).id, id);
});

await test("files that are dropped together need not keep their folders", async () => {
  const flat = [
    ["pose3.obj", `mtllib materials/plain.mtl\n${tetrahedron(4)}`],
    ["plain.mtl", FILES["plain.mtl"]],
  ];
  await user.drop(flat);
  await user.page.locator(".files li", { hasText: "pose3.obj" }).waitFor();
  assert.equal(await user.notice("upload").count(), 0);
  assert.deepEqual(faults, []);
});

rmSync(folder, { recursive: true });
await browser.close();
