// A chunk's normals, from those of its triangles. The counterpart of server/engine/wire/lattice_normals.c.

const STEPS = 72;

let scratch = new Float64Array(0);

/** @type {(sums: Float64Array, at: number, x: number, y: number, z: number) => void} */
function add(sums, at, x, y, z) {
  sums[at] += x;
  sums[at + 1] += y;
  sums[at + 2] += z;
}

/** @type {(positions: Float32Array, indices: Uint32Array, sums: Float64Array) => void} */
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
    const x = uy * vz - uz * vy;
    const y = uz * vx - ux * vz;
    const z = ux * vy - uy * vx;
    add(sums, a, x, y, z);
    add(sums, b, x, y, z);
    add(sums, c, x, y, z);
  }
}

/** @type {(other: number, sign: number) => number} One coordinate of a point on the octahedron's lower half. */
const fold = (other, sign) => (sign < 0 ? Math.abs(other) - STEPS : STEPS - Math.abs(other));

/** @param {number} steps */
const clamp = (steps) => Math.max(Math.min(steps, STEPS), -STEPS);

/** @type {(sums: Float64Array, residuals: Int32Array, normals: Float32Array) => void} */
function correct(sums, residuals, normals) {
  for (let at = 0, next = 0; at < normals.length; at += 3, next += 2) {
    const x = sums[at];
    const y = sums[at + 1];
    const z = sums[at + 2];
    const span = Math.abs(x) + Math.abs(y) + Math.abs(z);
    const scale = span > 0 ? STEPS / span : 0;
    const roundedX = ((x * scale + (STEPS + 0.5)) | 0) - STEPS;
    const roundedZ = ((z * scale + (STEPS + 0.5)) | 0) - STEPS;
    const u = clamp((y < 0 ? fold(roundedZ, x) : roundedX) + residuals[next]);
    const v = clamp((y < 0 ? fold(roundedX, z) : roundedZ) + residuals[next + 1]);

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
  if (scratch.length < normals.length) scratch = new Float64Array(2 * normals.length);
  addFaceNormals(positions, indices, scratch.fill(0, 0, normals.length));
  correct(scratch, reader.list((2 * positions.length) / 3), normals);
  return normals;
}
