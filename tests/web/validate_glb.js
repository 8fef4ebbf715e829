// Prints the Khronos validator's report on the GLB that comes in on standard input.
import { buffer } from "node:stream/consumers";
import validator from "gltf-validator";

const report = await validator.validateBytes(new Uint8Array(await buffer(process.stdin)));
console.log(JSON.stringify(report));
