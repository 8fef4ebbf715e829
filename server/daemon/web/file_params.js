// Parameters that name uploaded files, and what a change of files means for the others.

/**
 * @typedef {import("./daemon.js").Kind} Kind
 * @typedef {import("./daemon.js").Params} Params
 * @typedef {import("./daemon.js").Schema} Schema
 */

/** @type {(value: unknown) => string[]} */
export const fileIds = (value) => [value ?? []].flat().map(String);

/** @type {(schema: Schema) => boolean} */
export const takesList = (schema) => schema.type !== "string";

/** @type {(schema: Schema, ids: string[]) => string | string[] | undefined} */
export const filesValue = (schema, ids) => (takesList(schema) && ids.length ? ids : ids.at(-1));

/** @type {(kind: Kind) => [string, Schema][]} */
export const fileParams = (kind) => Object.entries(kind.schema.properties).filter(([, schema]) => schema["x-asset"]);

/** @type {(schema: Schema, ids: string[]) => string[]} Built-in shapes that fill up a list which is too short. */
export const placeholders = (schema, ids) =>
  ids.length ? (schema["x-names"] ?? []).slice(0, Math.max((schema.minItems ?? 0) - ids.length, 0)) : [];

/** @type {(kind: Kind, params: Params) => Params} */
export function padFileLists(kind, params) {
  const padded = { ...params };
  for (const [name, schema] of fileParams(kind)) {
    const ids = fileIds(params[name]);
    if (placeholders(schema, ids).length) padded[name] = [...placeholders(schema, ids), ...ids];
  }
  return padded;
}

/** @type {(rotations: unknown[], before: (string | null)[], after: string[]) => unknown[]} Each follows its mesh. */
function carryRotations(rotations, [...before], after) {
  return after.map((id) => {
    const index = before.indexOf(id);
    if (index < 0) return [0, 0, 0];
    before[index] = null;
    return rotations[index];
  });
}

/**
 * The changes that go with giving a file parameter a new value. The animation starts again. If no file stays, so does
 * all that the daemon would choose from the data: the parameters without a fixed default, such as the level.
 * @type {(kind: Kind, params: Params, name: string, value: unknown) => Params}
 */
export function editFiles(kind, params, name, value) {
  const { properties } = kind.schema;
  const [before, after] = [fileIds(params[name]), fileIds(value)];
  if (!after.some((id) => before.includes(id))) {
    const automatic = Object.keys(properties).filter(
      (other) => !("default" in properties[other]) && properties[other]["x-type"] !== "color",
    );
    return Object.fromEntries(["time", ...automatic].map((other) => [other, undefined]));
  }
  const [from, to] = [before, after].map((ids) => [...placeholders(properties[name], ids), ...ids]);
  const turned = Array.isArray(params.rotations) && params.rotations.length === from.length;
  return { time: undefined, ...(turned && { rotations: carryRotations(params.rotations, from, to) }) };
}
