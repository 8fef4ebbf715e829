// The stream's binary messages; docs/stream.md has the layout.
import { CHANNEL_BYTES, decodeLattice } from "./lattice.js";
import { Problem } from "./problem.js";

/**
 * @typedef {object} Mesh Triangles run counter-clockwise from outside.
 * @property {string} key Its level and origin, joined by commas. It replaces the mesh with the same key.
 * @property {number} level Of detail: a cell is 2^level world cells wide.
 * @property {number[]} origin
 * @property {Float32Array} positions 3 for each vertex, relative to `origin`.
 * @property {Float32Array} normals 3 for each vertex, of unit length.
 * @property {Uint32Array} indices 3 for each triangle.
 * @property {Uint8Array} [colors] sRGB and alpha for each vertex.
 * @property {(Uint8Array | undefined)[]} channels By number; those that it has hold 4 bytes for each vertex.
 * @property {Textures} [textures] They multiply its colours.
 */

/**
 * @typedef {object} Textures Square layers that repeat.
 * @property {Float32Array} texels For each vertex: across, down, and the layer, which counts from 1 or is 0 for none.
 * @property {number} side
 * @property {number} layers
 * @property {Uint8Array} pixels sRGB and alpha, with each layer's rows from the top.
 */

/**
 * @typedef {object} BinaryMessage It has a mesh or a picture.
 * @property {number} sequence
 * @property {number} time
 * @property {Mesh} [mesh]
 * @property {Uint8Array<ArrayBuffer>} [picture] A JPEG.
 */

const [PLAIN, LATTICE, VERTICES, PICTURE] = [0, 1, 2, 3];
const [HAS_COLORS, HAS_TEXTURES] = [1, 2];
const [MAGIC, VERSION, HEADER_BYTES] = [0x464f5349, 1, 56];

/** @param {string} why */
const unreadable = (why) => new Problem({ detail: `a message of the stream is unreadable: ${why}` });

/** @type {(buffer: ArrayBuffer, start: number, vertices: number) => Textures} */
function readTextures(buffer, start, vertices) {
  const counts = start + 12 * vertices;
  const [side, layers] = buffer.byteLength < counts + 8 ? [] : new Uint32Array(buffer, counts, 2);
  if (buffer.byteLength !== counts + 8 + 4 * side * side * layers) throw unreadable("its size is not its textures'");
  return {
    texels: new Float32Array(buffer, start, 3 * vertices),
    side,
    layers,
    pixels: new Uint8Array(buffer, counts + 8),
  };
}

/** @type {(header: import("./lattice.js").Header, buffer: ArrayBuffer, flags: number, held?: Mesh) => Omit<Mesh, "key" | "level" | "origin">} */
function readArrays({ vertices, triangles, channels }, buffer, flags, held) {
  const colored = flags & HAS_COLORS;
  const extraBytes = held ? 0 : 12 * triangles + CHANNEL_BYTES * vertices * (colored + channels.length);
  const size = HEADER_BYTES + 24 * vertices + extraBytes;
  const textures = flags & HAS_TEXTURES ? { textures: readTextures(buffer, size, vertices) } : undefined;
  if (!textures && buffer.byteLength !== size) throw unreadable("its size is not its header's");
  let end = HEADER_BYTES;
  const take = (/** @type {number} */ bytes) => (end += bytes) - bytes;
  const [positions, normals] = [0, 1].map(() => new Float32Array(buffer, take(12 * vertices), 3 * vertices));
  if (held) return { ...held, positions, normals };

  const indices = new Uint32Array(buffer, take(12 * triangles), 3 * triangles);
  const takeBytes = () => new Uint8Array(buffer, take(CHANNEL_BYTES * vertices), CHANNEL_BYTES * vertices);
  const colors = colored ? takeBytes() : undefined;
  /** @type {Mesh["channels"]} */
  const values = [];
  for (const channel of channels) values[channel] = takeBytes();
  return { positions, normals, indices, colors, channels: values, ...textures };
}

/**
 * Decodes one binary message. It throws a Problem if that is malformed.
 * @param {ArrayBuffer} buffer A plain mesh's arrays lie in it.
 * @param {import("./lattice_join.js").Cases} [cases] From readCases(). A lattice needs them.
 * @param {(key: string) => Mesh | undefined} [findHeld] The mesh that a vertices payload moves.
 * @returns {BinaryMessage}
 */
export function readMessage(buffer, cases, findHeld) {
  const view = new DataView(buffer);
  if (buffer.byteLength < HEADER_BYTES || view.getUint32(0, true) !== MAGIC) throw unreadable("it has no header");
  const [version, payload, level, flags] = new Uint8Array(buffer, 4, 4);
  if (version !== VERSION || payload > PICTURE) throw unreadable(`it has version ${version} and payload ${payload}`);
  const [sequence, mask, vertices, triangles] = [8, 12, 48, 52].map((at) => view.getUint32(at, true));
  const [time, body] = [view.getFloat64(16, true), new Uint8Array(buffer, HEADER_BYTES)];
  if (payload === PICTURE) return { sequence, time, picture: body };

  const origin = [24, 32, 40].map((at) => Number(view.getBigInt64(at, true)));
  const key = [level, ...origin].join();
  const channels = [...Array(32 - Math.clz32(mask)).keys()].filter((channel) => (mask >> channel) & 1);
  const header = { level, vertices, triangles, channels };
  const held = payload === VERTICES ? findHeld?.(key) : undefined;
  if (payload === LATTICE && !cases) throw unreadable("a lattice needs the `cases` that come with `subscribed`");
  if (payload === VERTICES && held?.positions.length !== 3 * vertices)
    throw unreadable("it moves no mesh that is held");
  const arrays =
    cases && payload === LATTICE
      ? decodeLattice(header, body, cases)
      : readArrays(header, buffer, payload === PLAIN ? flags : 0, held);
  return { sequence, time, mesh: { ...arrays, key, level, origin } };
}
