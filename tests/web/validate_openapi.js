// Validates the OpenAPI document on standard input. Any error or warning fails.
import { json } from "node:stream/consumers";
import { compileErrors, validate } from "@readme/openapi-parser";

const result = await validate(await json(process.stdin));
if (!result.valid || result.warnings.length) {
  console.log(compileErrors(result));
  process.exitCode = 1;
}
