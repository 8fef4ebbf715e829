// From a chunk's signs to its vertices and triangles, in the order that the daemon's mesher gives them.
import { SIZES } from "./lattice_signs.js";
import { corrupt } from "./rice.js";

/**
 * @typedef {import("./lattice_signs.js").Signs & {samples: number[], caps: number, seams: number}} Lattice
 */

/**
 * @typedef {object} Cases The mesher's table, by the solid corners of a cell.
 * @property {Int32Array} corners CASE_ROOM for each: where in `vertexAt` its triangles' corners are, from the cell.
 * @property {Uint8Array} counts Of each one's corners.
 */

// V8 folds a module's own constants into its loops, but loads imported ones each time.
const { CHUNK_CELLS, STRIDE, WORD_CELLS } = SIZES;
const CROSSING_STEPS = 256;
const CASE_ROOM = 16;

const vertexAt = new Int32Array(3 * STRIDE ** 3); // For each crossed edge, at edgeAt().
const edges = new Int32Array(3 * STRIDE ** 3); // For each vertex, a byte each for its edge's x, y, z and axis.

/** @type {(x: number, y: number, z: number, axis: number) => number} By its lower end. */
const edgeAt = (x, y, z, axis) => axis + 3 * (x + STRIDE * (y + STRIDE * z));

/** @param {number} bits */
const lowestBit = (bits) => 31 - Math.clz32(bits & -bits);

/** @type {(count: number, word: number) => number} A word's share of the first `count` bits of a row. */
const firstBits = (count, word) => (1 << Math.max(Math.min(count - word * WORD_CELLS, WORD_CELLS), 0)) - 1;

/** @type {(texts: string[]) => Cases} From the member `cases` of the message `subscribed`. */
export function readCases(texts) {
  const corners = new Int32Array(CASE_ROOM * texts.length);
  texts.forEach((text, solid) => {
    for (let i = 0; i < text.length; i++) {
      const edge = parseInt(text[i], 16);
      const axis = edge >> 2;
      const [first, second] = [edge & 1, (edge >> 1) & 1]; // Along the other two axes.
      corners[CASE_ROOM * solid + i] = edgeAt(axis ? first : 0, [first, 0, second][axis], axis < 2 ? second : 0, axis);
    }
  });
  return { corners, counts: Uint8Array.from(texts, (text) => text.length) };
}

/**
 * Of the edges along `axis` that start in plane `z`, in the first `width` samples of the rows from `low` up to `high`.
 * @type {(rows: Int32Array, z: number, axis: number, width: number, low: number, high: number, count: number) => number}
 */
function listPlaneEdges(rows, z, axis, width, low, high, count) {
  const lowMask = firstBits(width, 0);
  const highMask = firstBits(width, 1);
  const ahead = axis === 0 ? 0 : axis === 1 ? 2 : 2 * STRIDE;
  const shift = axis === 0 ? 1 : 0;
  for (let y = low, row = 2 * (y + STRIDE * z); y < high; y++, row += 2) {
    let first = (rows[row] ^ (rows[row + ahead] >> shift)) & lowMask;
    let second = (rows[row + 1] ^ (rows[row + 1 + ahead] >> shift)) & highMask;
    for (let start = 0; first | second; first &= first - 1) {
      if (!first) {
        first = second;
        second = 0;
        start = WORD_CELLS;
      }
      const x = start + lowestBit(first);
      vertexAt[edgeAt(x, y, z, axis)] = count;
      edges[count++] = x | (y << 8) | (z << 16) | (axis << 24);
    }
  }
  return count;
}

/**
 * Finds the crossed edges, for the two functions below, and returns how many there are.
 * @param {Lattice} lattice
 */
export function listEdges({ samples, rows, lowest, highest }) {
  const [width, top, depth] = samples;
  let count = 0;
  for (let z = 0; z < depth; z++) {
    count = listPlaneEdges(rows, z, 0, width - 1, lowest[z], highest[z], count);
    count = listPlaneEdges(rows, z, 1, width, Math.max(lowest[z] - 1, 0), Math.min(highest[z], top - 1), count);
    if (z + 1 === depth) break;
    const low = Math.min(lowest[z], lowest[z + 1]);
    count = listPlaneEdges(rows, z, 2, width, low, Math.max(highest[z], highest[z + 1]), count);
  }
  return count;
}

/** @type {(lattice: Lattice, steps: Uint8Array, cellSize: number, positions: Float32Array) => void} */
export function placeVertices({ caps }, steps, cellSize, positions) {
  for (let i = 0; i < steps.length; i++) {
    const edge = edges[i];
    positions[3 * i] = ((edge & 255) - (caps & 1)) * cellSize;
    positions[3 * i + 1] = (((edge >> 8) & 255) - ((caps >> 2) & 1)) * cellSize;
    positions[3 * i + 2] = (((edge >> 16) & 255) - ((caps >> 4) & 1)) * cellSize;
    positions[3 * i + (edge >> 24)] += steps[i] * (cellSize / CROSSING_STEPS);
  }
}

/** @param {number} cell */
const sideOf = (cell) => (cell === 0 ? -1 : cell === CHUNK_CELLS - 1 ? 1 : 0);

/** @type {(seams: number, dx: number, dy: number, dz: number) => number} Not 0 if one touches a cell on these sides. */
function seamsAt(seams, dx, dy, dz) {
  const y = 13 + 3 * dy;
  const z = 13 + 9 * dz;
  const touching = (1 << (13 + dx)) | (1 << y) | (1 << z) | (1 << (y + 9 * dz)) | (1 << (z + dx)) | (1 << (y + dx));
  return seams & touching & ~(1 << 13);
}

/** @type {(seams: number, y: number, z: number, word: number) => number} A bit for each cell that has a patch. */
function seamCells(seams, y, z, word) {
  if (seamsAt(seams, 0, sideOf(y), sideOf(z))) return -1;
  return seamsAt(seams, 2 * word - 1, sideOf(y), sideOf(z)) ? 1 << (word * (CHUNK_CELLS - 1 - WORD_CELLS)) : 0;
}

/** @type {(lattice: Lattice, cases: Cases, z: number, indices: Uint32Array, count: number) => number} The new count. */
function joinLayer({ samples, seams, rows, lowest, highest }, { corners, counts }, z, indices, count) {
  const lowMask = firstBits(samples[0] - 1, 0);
  const highMask = firstBits(samples[0] - 1, 1);
  const low = Math.max(Math.min(lowest[z], lowest[z + 1]) - 1, 0);
  const high = Math.min(Math.max(highest[z], highest[z + 1]), samples[1] - 1);
  for (let half = 2 * low; half < 2 * high; half++) {
    const y = half >> 1;
    const word = half & 1;
    const near = rows[half + 2 * STRIDE * z];
    const nearAbove = rows[half + 2 * STRIDE * z + 2];
    const far = rows[half + 2 * STRIDE * (z + 1)];
    const farAbove = rows[half + 2 * STRIDE * (z + 1) + 2];
    const any = near | nearAbove | far | farAbove;
    const all = near & nearAbove & far & farAbove;
    let active = (any | (any >> 1)) & ~(all & (all >> 1)) & (word ? highMask : lowMask);
    if (seams && active) active &= ~seamCells(seams, y, z, word);
    for (const first = edgeAt(word * WORD_CELLS, y, z, 0); active; active &= active - 1) {
      const bit = lowestBit(active);
      const nearCorners = ((near >> bit) & 3) | (((nearAbove >> bit) & 3) << 2);
      const solid = nearCorners | (((far >> bit) & 3) << 4) | (((farAbove >> bit) & 3) << 6);
      const cell = first + 3 * bit;
      const end = count + counts[solid];
      for (let corner = CASE_ROOM * solid; count < end; count += 3, corner += 3) {
        indices[count] = vertexAt[cell + corners[corner]];
        indices[count + 1] = vertexAt[cell + corners[corner + 1]];
        indices[count + 2] = vertexAt[cell + corners[corner + 2]];
      }
    }
  }
  return count;
}

/** @type {(lattice: Lattice, cases: Cases, indices: Uint32Array) => void} All but the cells along seams. */
export function joinTriangles(lattice, cases, indices) {
  let count = 0;
  for (let z = 0; z < lattice.samples[2] - 1; z++) count = joinLayer(lattice, cases, z, indices, count);
  if (count !== indices.length) throw corrupt("it does not give the header's counts");
}
