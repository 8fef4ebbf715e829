// Decodes the lattice payload, to the same bytes as server/engine/wire/lattice_codec.c. docs/lattice.md has the layout.
import { joinTriangles, listEdges, placeVertices } from "./lattice_join.js";
import { readNormals } from "./lattice_normals.js";
import { readSigns, SIZES } from "./lattice_signs.js";
import { corrupt, RiceReader } from "./rice.js";

/** @typedef {{level: number, vertices: number, triangles: number, channels: number[]}} Header */

export const CHANNEL_BYTES = 4;
const { CHUNK_CELLS } = SIZES;
const MOST_SAMPLES = CHUNK_CELLS + 3;
const PREAMBLE_BYTES = 16;
const HALF_STEPS = 512;
const MOST_PATCH_TRIANGLES = 6 * CHUNK_CELLS ** 2 * 48;
const MOST_CELL_TRIANGLES = 5;

/** @type {(reader: RiceReader, header: Header) => {samples: number[], caps: number, seams: number, patchVertices: number, patchTriangles: number}} */
function readPreamble(reader, { triangles }) {
  const bytes = reader.bytes(PREAMBLE_BYTES);
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  const samples = [bytes[0], bytes[1], bytes[2]];
  const [seams, patchVertices, patchTriangles] = [4, 8, 12].map((at) => view.getUint32(at, true));
  if (samples.some((count) => (seams ? count !== CHUNK_CELLS + 1 : count < 2 || count > MOST_SAMPLES)))
    throw corrupt("its size is not a chunk's");
  if (patchTriangles > Math.min(seams ? MOST_PATCH_TRIANGLES : 0, triangles) || patchVertices > 3 * patchTriangles)
    throw corrupt("its patch is too large");
  if (triangles - patchTriangles > MOST_CELL_TRIANGLES * MOST_SAMPLES ** 3)
    throw corrupt("it does not give the header's counts");
  return { samples, caps: bytes[3], seams, patchVertices, patchTriangles };
}

/** @type {(reader: RiceReader, cellSize: number, positions: Float32Array) => void} */
function readPatchVertices(reader, cellSize, positions) {
  const residuals = reader.list(positions.length);
  for (let axis = 0, next = 0; axis < 3; axis++) {
    for (let at = axis, last = 0; at < positions.length; at += 3) {
      last = (last + residuals[next++]) & 0xffff;
      positions[at] = (last / HALF_STEPS) * cellSize;
    }
  }
}

/** @type {(reader: RiceReader, vertices: number, indices: Uint32Array) => void} */
function readPatchTriangles(reader, vertices, indices) {
  const residuals = reader.list(indices.length);
  for (let i = 0, count = indices.length / 3, first = 0, third = 0; i < count; i++) {
    first += residuals[i];
    const second = third + residuals[count + i];
    third = second + residuals[2 * count + i];
    if (Math.min(first, second, third) < 0 || Math.max(first, second, third) >= vertices)
      throw corrupt("its patch names a vertex that is not there");
    indices[3 * i] = first;
    indices[3 * i + 1] = second;
    indices[3 * i + 2] = third;
  }
}

/**
 * The patch takes the place of the crossings on a seam itself. Returns the positions that are left.
 * @type {(positions: Float32Array, indices: Uint32Array) => Float32Array}
 */
function dropUnusedVertices(positions, indices) {
  const numbers = new Int32Array(positions.length / 3);
  for (let i = 0; i < indices.length; i++) numbers[indices[i]] = 1;
  let kept = 0;
  for (let vertex = 0; vertex < numbers.length; vertex++) {
    if (!numbers[vertex]) continue;
    for (let axis = 0; axis < 3; axis++) positions[3 * kept + axis] = positions[3 * vertex + axis];
    numbers[vertex] = kept++;
  }
  for (let i = 0; i < indices.length; i++) indices[i] = numbers[indices[i]];
  return positions.subarray(0, 3 * kept);
}

/** @type {(reader: RiceReader, vertices: number) => Uint8Array} */
function readChannel(reader, vertices) {
  const values = new Uint8Array(CHANNEL_BYTES * vertices);
  const residuals = reader.list(values.length);
  for (let part = 0, next = 0; part < CHANNEL_BYTES; part++)
    for (let at = part, last = 0; at < values.length; at += CHANNEL_BYTES)
      values[at] = last = (last + residuals[next++]) & 255;
  return values;
}

/**
 * @param {Header} header
 * @param {Uint8Array} payload
 * @param {import("./lattice_join.js").Cases} cases
 */
export function decodeLattice(header, payload, cases) {
  const reader = new RiceReader(payload);
  const { samples, caps, seams, patchVertices, patchTriangles } = readPreamble(reader, header);
  const lattice = { samples, caps, seams, ...readSigns(reader, samples) };
  const [crossings, cellSize, joined] = [listEdges(lattice), 2 ** header.level, header.triangles - patchTriangles];

  /** @type {Float32Array} */
  let positions = new Float32Array(3 * (crossings + patchVertices));
  const indices = new Uint32Array(3 * header.triangles);
  placeVertices(lattice, reader.bytes(crossings), cellSize, positions);
  joinTriangles(lattice, cases, indices.subarray(0, 3 * joined));
  if (seams) {
    readPatchVertices(reader, cellSize, positions.subarray(3 * crossings));
    readPatchTriangles(reader, crossings + patchVertices, indices.subarray(3 * joined));
    positions = dropUnusedVertices(positions, indices);
  }
  if (positions.length !== 3 * header.vertices) throw corrupt("it does not give the header's counts");

  const normals = readNormals(reader, positions, indices);
  /** @type {(Uint8Array | undefined)[]} */
  const channels = [];
  for (const channel of header.channels) channels[channel] = readChannel(reader, header.vertices);
  if (!reader.ended) throw corrupt("more bytes follow it");
  return { positions, normals, indices, channels };
}
