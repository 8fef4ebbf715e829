// Opens each link in LINKS, which is JSON by the file to write, and saves the inspector's canvas there once it is settled.
import { writeFileSync } from "node:fs";
import { faults, browser, Inspector, url } from "./browser.js";

const user = await Inspector.create();
await user.page.goto(`${url}/#kind=volume`);
for (const [path, fragment] of Object.entries(JSON.parse(process.env.LINKS))) {
  await user.open(fragment);
  const picture = await user.page.evaluate(() => document.getElementById("meshes").toDataURL());
  writeFileSync(path, Buffer.from(picture.split(",")[1], "base64"));
}
await browser.close();
if (faults.length) throw new Error(faults.join("\n"));
