// The passes of one frame, as uniforms: the shadow maps, the water's mirror image and the view. It follows
// server/engine/render/pass.c and shadow_plan.c, but leaves each shadow map whole, as a GPU has time for that.
import { add, cross, dot, length, scale, subtract, unit } from "./vector.js";

/**
 * @typedef {import("./vector.js").Vector} Vector
 * @typedef {import("./isoforge.js").Look} Look
 * @typedef {Record<string, number[]>} Uniforms
 * @typedef {{right: Vector, up: Vector, forward: Vector}} Basis
 * @typedef {object} Lens
 * @property {Vector} eye In the world.
 * @property {Basis} basis
 * @property {number[]} half Half the view's width and height at depth 1.
 * @property {boolean} parallel
 * @property {number} near
 * @property {number} far
 */

export const MOST_CASCADES = 4;
const [CHUNK_CELLS, PATTERN_PERIOD] = [32, 4096];
const [DEPTH_RATIO, FINEST_LAND_TEXEL, LAND_LIFT] = [4, 0.125, 1.6];
const [STUDIO_TEXELS, STUDIO_LIFT, LEAST_KEY_RISE] = [400, 2.4, (25 * Math.PI) / 180];
const BOUNDLESS = 1e30;

/** @type {(lens: Lens) => Uniforms} The shaders see places from the eye's own cell, which fit in single precision. */
export function lensUniforms({ eye, basis, half, parallel, near, far }) {
  return {
    u_right: basis.right,
    u_up: basis.up,
    u_forward: basis.forward,
    u_lens: half,
    u_parallel: [Number(parallel)],
    u_crop: [0, 0, 1, 1],
    u_depth: parallel ? [2 / far, -1, 1] : [(far + near) / (far - near), (-2 * far * near) / (far - near), 1],
    u_eye: subtract(eye, eye.map(Math.trunc)),
  };
}

/** @type {(lens: Lens, chunk: import("./isoforge.js").Mesh) => boolean} By the ball around the chunk's cube. */
export function maySee({ eye, basis, half, parallel, far }, { origin, level }) {
  const side = CHUNK_CELLS * 2 ** level;
  const centre = subtract(add(origin, [1, 1, 1], side / 2), eye);
  const [depth, radius] = [dot(centre, basis.forward), 0.9 * side];
  const reach = (/** @type {number} */ slope) =>
    parallel ? slope + radius : slope * depth + radius * Math.hypot(1, slope);
  return (
    depth < far + radius && [basis.right, basis.up].every((axis, i) => Math.abs(dot(centre, axis)) < reach(half[i]))
  );
}

/** @type {(look: Look, basis: Basis) => Vector} Toward the sun, or the studio's key lamp. */
function light(look, { right, up, forward }) {
  if (look.style !== "studio") return look.uniforms["land.sun"];
  if (length(look.sun) > 0) return look.sun;
  const key = add(add(scale(right, -0.48), up, 0.64), forward, -0.6);
  const [floor, rise] = [look.floor_normal, dot(key, look.floor_normal)];
  if (length(floor) === 0 || rise >= Math.sin(LEAST_KEY_RISE)) return key;
  return add(scale(unit(add(key, floor, -rise)), Math.cos(LEAST_KEY_RISE)), floor, Math.sin(LEAST_KEY_RISE));
}

/** @type {(look: Look) => {centre: Vector, radius: number}} Around a studio's subject. */
const stage = ({ stage_low: low, stage_high: high }) => ({
  centre: scale(add(low, high), 0.5),
  radius: length(subtract(high, low)) / 2,
});

/** @type {(lens: Lens, far: number, side: number) => {centre: Vector, texel: number}} Of the view up to a depth. */
function slice({ eye, basis, half, parallel }, far, side) {
  const corner = Math.hypot(...half) * (parallel ? 1 : far);
  const depth = parallel ? far / 2 : Math.min((far * far + corner * corner) / (2 * far), far);
  const texel = 2 ** (Math.ceil(2 * Math.log2((2.02 * Math.hypot(corner, far - depth)) / side)) / 2);
  return { centre: add(eye, basis.forward, depth), texel: Math.max(texel, FINEST_LAND_TEXEL) };
}

/**
 * A lens for each shadow map of `side` texels, and the uniforms that find places in them from a given eye.
 * @type {(look: Look, view: Lens, side: number) => {lenses: Lens[], uniforms: (eye: Vector) => Uniforms}}
 */
export function planShadows(look, view, side) {
  const isStudio = look.style === "studio";
  const { centre, radius } = isStudio ? stage(look) : { centre: view.eye, radius: view.far };
  if (look.lighting === "plain" || radius === 0) return { lenses: [], uniforms: () => ({ "cascades.count": [0] }) };
  const forward = scale(unit(light(look, view.basis)), -1);
  const right = unit(cross(forward, Math.abs(forward[1]) < 0.999 ? [0, 1, 0] : [1, 0, 0]));
  const basis = { right, up: cross(right, forward), forward };
  const [start, range] = [add(centre, forward, -1.1 * radius), 2.2 * radius];

  const count = isStudio || view.parallel ? 1 : MOST_CASCADES;
  const maps = Array.from({ length: count }, (_, index) => {
    const depth = view.far / DEPTH_RATIO ** (count - 1 - index);
    const area = isStudio ? { centre, texel: (2 * radius) / STUDIO_TEXELS } : slice(view, depth, side);
    // Texels are fixed to the world.
    const [x, y] = [right, basis.up].map(
      (axis) => Math.round(dot(area.centre, axis) / area.texel) * area.texel - dot(start, axis),
    );
    const half = (area.texel * side) / 2;
    const eye = add(add(start, right, x), basis.up, y);
    return {
      lens: { eye, basis, half: [half, half], parallel: true, near: 0, far: range },
      place: [x - half, y - half, 1 / area.texel, index + 1 < count ? depth : BOUNDLESS],
    };
  });
  return {
    lenses: maps.map(({ lens }) => lens),
    uniforms(eye) {
      const axis = (/** @type {Vector} */ direction, from = start) => [
        ...direction,
        dot(direction, subtract(eye, from)),
      ];
      return {
        "cascades.across": axis(right),
        "cascades.upward": axis(basis.up),
        "cascades.away": axis(scale(forward, 1 / range)),
        "cascades.depth": axis(view.basis.forward, view.eye),
        "cascades.count": [count],
        "cascades.lift": [isStudio ? STUDIO_LIFT : LAND_LIFT],
        ...Object.fromEntries(maps.map(({ place }, index) => [`cascades.maps[${index}]`, place])),
      };
    },
  };
}

/** @type {(look: Look, view: Lens) => Lens | null} From the eye's image in the water; it swaps left and right. */
export function mirrorLens(look, view) {
  const height = look.water_level === null ? 0 : view.eye[1] - look.anchor[1] - look.water_level;
  if (height <= 0 || look.lighting === "plain") return null;
  const [up, forward] = [view.basis.up, view.basis.forward].map(([x, y, z]) => [x, -y, z]);
  return { ...view, eye: add(view.eye, [0, 1, 0], -2 * height), basis: { right: cross(forward, up), up, forward } };
}

/** @type {(look: Look, lens: Lens, window: Vector[] | null) => Uniforms} The window is a box in the world. */
export function lookUniforms(look, { eye, basis }, window) {
  if (look.style === "studio") {
    const { centre, radius } = stage(look);
    const up = look.floor_normal;
    return {
      ...look.uniforms,
      "stage.key": light(look, basis),
      "stage.up": up,
      "stage.middle": subtract(add(centre, up, look.floor_level - dot(centre, up)), eye),
      "stage.per_radius": [length(up) > 0 && radius > 0 ? 1 / radius : 0],
      "stage.background": look.clear ?? [0, 0, 0, 0],
      "stage.has_background": [Number(look.clear !== null)],
    };
  }
  const [low, high] =
    window?.map((corner) => subtract(corner, eye)) ?? [-1, 1].map((side) => scale([1, 1, 1], side * BOUNDLESS));
  return {
    ...look.uniforms,
    u_place: [eye[0] % PATTERN_PERIOD, eye[1] - look.anchor[1], eye[2] % PATTERN_PERIOD],
    u_clip: [low[0], low[2], high[0], high[2]],
  };
}
