// Reads the lists of numbers in a lattice payload, as server/engine/wire/rice.simd.c writes them.
import { Problem } from "./problem.js";

const BLOCK = 16;
const ESCAPE = 12;
const ESCAPED_BITS = 24;
const MOST_MODE = 13;
const SPARE_BYTES = 8 * BLOCK; // For the loads of a block that runs off the end, so that only each block need check.

/** @param {string} why */
export const corrupt = (why) => new Problem({ detail: `the lattice payload is corrupt: ${why}` });

// Kept from one payload to the next, as allocating them would take longer than filling them.
let payload = new Uint8Array(0);
let numbers = new Int32Array(BLOCK);

/**
 * Reads codes into `list`, from `first` up to `end`, and returns the position in bits after them.
 * @type {(view: DataView, position: number, lowBits: number, list: Int32Array, first: number, end: number) => number}
 */
function readCodes(view, position, lowBits, list, first, end) {
  for (let i = first; i < end; i++) {
    const bits = view.getInt32(position >> 3, true) >> (position & 7);
    const marked = bits | (1 << ESCAPE);
    const zeros = 31 - Math.clz32(marked & -marked);
    const start = position + ESCAPE;
    let code = (zeros << lowBits) | ((bits >> (zeros + 1)) & ((1 << lowBits) - 1));
    position += zeros + 1 + lowBits;
    if (zeros === ESCAPE) {
      code = (view.getInt32(start >> 3, true) >> (start & 7)) & ((1 << ESCAPED_BITS) - 1);
      position = start + ESCAPED_BITS;
    }
    list[i] = (code >> 1) ^ -(code & 1);
  }
  return position;
}

/** Only the latest one may be used. */
export class RiceReader {
  #view;
  #size;
  #at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#size = bytes.length;
    if (payload.length < bytes.length + SPARE_BYTES) payload = new Uint8Array(2 * bytes.length + SPARE_BYTES);
    payload.set(bytes);
    this.#view = new DataView(payload.buffer);
  }

  get ended() {
    return this.#at === this.#size;
  }

  /** @param {number} count */
  bytes(count) {
    if (this.#at + count > this.#size) throw corrupt("it ends early");
    return payload.subarray(this.#at, (this.#at += count));
  }

  /**
   * The next list. It may have more room than `count`, and is good until the next call.
   * @param {number} count
   */
  list(count) {
    if (numbers.length < count) numbers = new Int32Array(2 * count);
    const list = numbers.fill(0, 0, count);
    let position = 8 * this.#at;
    for (let first = 0, mode = 0; first < count; first += BLOCK) {
      position = readCodes(this.#view, position, 0, list, first, first + 1);
      mode += list[first];
      list[first] = 0;
      const known = mode >= 0 && mode <= MOST_MODE;
      if (known && mode)
        position = readCodes(this.#view, position, mode - 1, list, first, Math.min(first + BLOCK, count));
      if (!known || position > 8 * this.#size) throw corrupt("a list of numbers is cut short or malformed");
    }
    this.#at = (position + 7) >> 3;
    return list;
  }
}
