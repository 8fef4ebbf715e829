// A chunk's normals, from those of its triangles. The counterpart of server/engine/wire/lattice_normals.simd.c.

const STEPS = 54;
const FACE_SPAN = 1024;

let scratch = new Int32Array(0);

/** @type {(sums: Int32Array, at: number, x: number, y: number, z: number) => void} */
function add(sums, at, x, y, z) {
  sums[at] += x;
  sums[at + 1] += y;
  sums[at + 2] += z;
}

/** @type {(positions: Float32Array, indices: Uint32Array, sums: Int32Array) => void} */
function addFaceNormals(positions, indices, sums) {
  for (let i = 0; i < indices.length; i += 3) {
    const a = 3 * indices[i];
    const b = 3 * indices[i + 1];
    const c = 3 * indices[i + 2];
    const ux = positions[b] - positions[a];
    const uy = positions[b + 1] - positions[a + 1];
    const uz = positions[b + 2] - positions[a + 2];
    const vx = positions[c] - positions[a];
    const vy = positions[c + 1] - positions[a + 1];
    const vz = positions[c + 2] - positions[a + 2];
    const nx = uy * vz - uz * vy;
    const ny = uz * vx - ux * vz;
    const nz = ux * vy - uy * vx;
    const scale = Math.fround(FACE_SPAN / (Math.abs(nx) + Math.abs(ny) + Math.abs(nz) || 1));
    const x = Math.fround(nx * scale) | 0;
    const y = Math.fround(ny * scale) | 0;
    const z = Math.fround(nz * scale) | 0;
    add(sums, a, x, y, z);
    add(sums, b, x, y, z);
    add(sums, c, x, y, z);
  }
}

/** @type {(other: number, sign: number) => number} One coordinate of a point on the octahedron's lower half. */
const fold = (other, sign) => (sign < 0 ? Math.abs(other) - STEPS : STEPS - Math.abs(other));

/** @param {number} steps */
const clamp = (steps) => Math.max(Math.min(steps, STEPS), -STEPS);

/** @type {(sums: Int32Array, residuals: Int32Array, normals: Float32Array) => void} */
function correct(sums, residuals, normals) {
  for (let at = 0, next = 0; at < normals.length; at += 3, next += 2) {
    const x = sums[at];
    const y = sums[at + 1];
    const z = sums[at + 2];
    const span = Math.abs(x) + Math.abs(y) + Math.abs(z) || 1;
    const stepsX = ((2 * STEPS * Math.abs(x) + span) / (2 * span)) | 0;
    const stepsZ = ((2 * STEPS * Math.abs(z) + span) / (2 * span)) | 0;
    const u = clamp((y < 0 ? fold(stepsZ, x) : x < 0 ? 0 - stepsX : stepsX) + residuals[next]);
    const v = clamp((y < 0 ? fold(stepsX, z) : z < 0 ? 0 - stepsZ : stepsZ) + residuals[next + 1]);

    const up = STEPS - Math.abs(u) - Math.abs(v);
    const right = up < 0 ? fold(v, u) : u;
    const front = up < 0 ? fold(u, v) : v;
    const unit = 1 / Math.sqrt(right * right + up * up + front * front);
    normals[at] = right * unit;
    normals[at + 1] = up * unit;
    normals[at + 2] = front * unit;
  }
}

/** @type {(reader: import("./rice.js").RiceReader, positions: Float32Array, indices: Uint32Array) => Float32Array} */
export function readNormals(reader, positions, indices) {
  const normals = new Float32Array(positions.length);
  if (scratch.length < normals.length) scratch = new Int32Array(2 * normals.length);
  addFaceNormals(positions, indices, scratch.fill(0, 0, normals.length));
  correct(scratch, reader.list((2 * positions.length) / 3), normals);
  return normals;
}
