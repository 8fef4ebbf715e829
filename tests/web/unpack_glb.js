// Turns the meshopt-compressed GLB on standard input into a plain one, with the decoder that comes with three.js.
import { buffer } from "node:stream/consumers";
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";

const EXTENSION = "EXT_meshopt_compression";

const glb = await buffer(process.stdin);
const textEnd = 20 + glb.readUInt32LE(12);
const json = JSON.parse(glb.subarray(20, textEnd));
let unpacked = Buffer.alloc(json.buffers[1].byteLength);

await MeshoptDecoder.ready;
for (const view of json.bufferViews) {
  if (!view.extensions) {
    const image = glb.subarray(textEnd + 8 + view.byteOffset).subarray(0, view.byteLength);
    view.byteOffset = unpacked.length;
    unpacked = Buffer.concat([unpacked, image, Buffer.alloc(-image.length & 3)]);
    continue;
  }
  const { byteOffset, byteLength, count, byteStride, mode, filter } = view.extensions[EXTENSION];
  const stream = glb.subarray(textEnd + 8 + byteOffset).subarray(0, byteLength);
  if (stream[0] !== (mode === "TRIANGLES" ? 0xe1 : 0xa0)) throw new Error("a stream's version is not the extension's");
  if (view.byteLength !== count * byteStride) throw new Error("a stream does not fill its view");
  MeshoptDecoder.decodeGltfBuffer(unpacked.subarray(view.byteOffset), count, byteStride, stream, mode, filter);
  view.buffer = 0;
  delete view.extensions;
}
json.buffers = [{ byteLength: unpacked.length }];
for (const list of ["extensionsUsed", "extensionsRequired"])
  json[list] = json[list].filter((name) => name !== EXTENSION);

const words = (...values) => Buffer.from(Uint32Array.from(values).buffer);
const bare = Buffer.from(JSON.stringify(json));
const text = Buffer.concat([bare, Buffer.alloc(-bare.length & 3, " ")]);
const head = [Buffer.from("glTF"), words(2, 28 + text.length + unpacked.length, text.length), Buffer.from("JSON")];
process.stdout.write(Buffer.concat([...head, text, words(unpacked.length), Buffer.from("BIN\0"), unpacked]));
