// Which of a chunk's samples are solid. The counterpart of server/engine/wire/lattice_signs.c.
import { corrupt } from "./rice.js";

/**
 * @typedef {object} Signs
 * @property {Int32Array} rows Two words at 2·(y + STRIDE·z), with a bit set for each solid sample.
 * @property {Uint8Array} lowest For each z, the first row that is not all solid.
 * @property {Uint8Array} highest And the row from which all are empty.
 */

const CHUNK_CELLS = 32;
const STRIDE = CHUNK_CELLS + 4; // One more than the most samples along an axis.

// A row of samples is too long for one 32-bit word. Its first ends with the sample that starts its second, so that each
// cell lies within a word.
const WORD_CELLS = 18;

export const SIZES = { CHUNK_CELLS, STRIDE, WORD_CELLS };

// Columns go by z and x, after a row and a column that change once, at 0.
const PLANE = STRIDE * STRIDE;
const counts = new Uint8Array(PLANE).fill(1);
const heights = new Uint8Array(PLANE * STRIDE); // Of each column's first change, then of each one's second, and so on.

const rows = new Int32Array(2 * PLANE);
const lowest = new Uint8Array(STRIDE);
const highest = new Uint8Array(STRIDE);

/** @type {(residuals: Int32Array, width: number, top: number, depth: number) => number} Returns their sum. */
function readCounts(residuals, width, top, depth) {
  let total = 0;
  for (let z = 1, next = 0; z <= depth; z++) {
    for (let column = z * STRIDE + 1; column <= z * STRIDE + width; column++) {
      const pairs = (counts[column - STRIDE] >> 1) + residuals[next++];
      if (pairs < 0 || 2 * pairs > top) throw corrupt("a column changes too often");
      total += counts[column] = 2 * pairs + 1;
    }
  }
  return total;
}

/**
 * Sets a bit in `rows` for each sample of a plane that differs from the one below.
 * @type {(residuals: Int32Array, next: number, z: number, width: number, top: number) => number} The next residual.
 */
function readChanges(residuals, next, z, width, top) {
  let low = top;
  let high = 0;
  for (let x = 0, column = (z + 1) * STRIDE + 1; x < width; x++, column++) {
    const count = counts[column];
    const backCount = counts[column - STRIDE];
    const likeLeft = counts[column - 1] === count;
    const likeAll = likeLeft && backCount === count && counts[column - STRIDE - 1] === count;
    for (let index = 0, at = column, last = -1; index < count; index++, at += PLANE) {
      const beside = heights[at - 1];
      const behind = heights[column - STRIDE + PLANE * Math.min(index, backCount - 1)];
      const plane = Math.max(Math.min(beside + behind - heights[at - STRIDE - 1], top), 0);
      const height = (likeAll ? plane : likeLeft ? beside : behind) + residuals[next++];
      if (height <= last || height > top) throw corrupt("a column's heights are out of order");
      last = heights[at] = height;
      low = Math.min(low, height);
      high = Math.max(high, height);
      const row = 2 * (height + STRIDE * z);
      if (x <= WORD_CELLS) rows[row] |= 1 << x;
      if (x >= WORD_CELLS) rows[row + 1] |= 1 << (x - WORD_CELLS);
    }
  }
  lowest[z] = low;
  highest[z] = high;
  return next;
}

/** @type {(z: number, top: number) => void} From changes to signs. */
function sumChanges(z, top) {
  for (let row = 2 * STRIDE * z, end = row + 2 * top, first = -1, second = -1; row < end; row += 2) {
    rows[row] = first ^= rows[row];
    rows[row + 1] = second ^= rows[row + 1];
  }
}

/** @type {(reader: import("./rice.js").RiceReader, samples: number[]) => Signs} Good until the next call. */
export function readSigns(reader, [width, top, depth]) {
  const residuals = reader.list(readCounts(reader.list(width * depth), width, top, depth));
  rows.fill(0);
  for (let z = 0, next = 0; z < depth; z++) {
    next = readChanges(residuals, next, z, width, top);
    sumChanges(z, top);
  }
  return { rows, lowest, highest };
}
