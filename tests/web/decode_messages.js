// Decodes a recorded stream: a JSON file of `cases` and of `messages` in base64. It prints a JSON list with, for each
// message, the hashes of its arrays or null if it is refused; or with `--time`, the milliseconds that all of them take.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { Problem, readCases, readMessage } from "../../client/js/isoforge.js";

const recording = JSON.parse(readFileSync(process.argv[2], "utf8"));
const buffers = recording.messages.map((text) => new Uint8Array(Buffer.from(text, "base64")).buffer);
const hash = (array) => createHash("sha256").update(array).digest("hex");

function describe(buffer, cases) {
  try {
    const { positions, indices, normals, channels } = readMessage(buffer, cases).mesh;
    return [positions, indices, normals, ...channels.filter(Boolean)].map(hash);
  } catch (failure) {
    if (failure instanceof Problem) return null;
    throw failure;
  }
}

const start = performance.now();
const cases = readCases(recording.cases);
const timed = process.argv[3] === "--time";
const results = buffers.map((buffer) => (timed ? readMessage(buffer, cases) : describe(buffer, cases)));
console.log(JSON.stringify(timed ? performance.now() - start : results));
