// A stream's meshes as three.js objects, which three.js lights like any others.
import * as THREE from "three";

/** @typedef {import("./isoforge.js").Mesh} Mesh */
/** @typedef {import("./isoforge.js").Stream} Stream */

// The daemon's own shaders choose terrain's materials and their colours. Only the light is left to three.js.
const GROUND_FILES = ["camera", "lanes", "vectors", "palette", "noise", "materials", "relief", "scatter", "ground"];
const VARYINGS = "centroid varying vec3 v_place, v_up; centroid varying vec4 v_paint_0, v_paint_1;";
const VERTEX_START = `${VARYINGS} attribute vec3 a_corner; attribute vec4 a_paint_0, a_paint_1; attribute float a_occlusion;
void main() {
  v_place = position + a_corner;
  v_up = normal;
  v_paint_0 = a_paint_0;
  v_paint_1 = vec4(a_paint_1.xy, 0.0, a_occlusion);`;
const FRAGMENT_START = `${VARYINGS} uniform mat3 normalMatrix;
void main() {
  MaterialWeights paint = MaterialWeights(v_paint_0.x, v_paint_0.y, v_paint_0.z, v_paint_0.w, v_paint_1.x, v_paint_1.y);
  vec3 upward = normalize(v_up), back = normalize((isOrthographic ? vec3(0, 0, 1) : vViewPosition) * normalMatrix);
  float footprint = min(length(dFdx(vViewPosition)), length(dFdy(vViewPosition))) * length(normalMatrix[0]);
  float cells_away = length(vViewPosition) * length(normalMatrix[0]), open = 1.0 - v_paint_1.w;
  Ground ground = ground_at(real3_all(v_place), real3_all(upward), real3_all(back), cells_away, footprint, paint, !gl_FrontFacing, open);`;
const GROUND_CHUNKS = {
  color_fragment: "diffuseColor.rgb *= vec3(ground.albedo.x, ground.albedo.y, ground.albedo.z);",
  normal_fragment_maps: "normal = normalize(normalMatrix * vec3(ground.normal.x, ground.normal.y, ground.normal.z));",
  aomap_fragment: `reflectedLight.indirectDiffuse *= (0.1 + 0.9 * open) * ground.open;
    reflectedLight.directDiffuse *= ground.sunlit;`,
};
const PATTERN_PERIOD = 4096;
const FOLLOW_CELLS = 2; // The daemon is told when the camera has moved this far.

const LINEAR = Float32Array.from(
  { length: 256 },
  (_, byte) => new THREE.Color().setRGB(byte / 255, 0, 0, THREE.SRGBColorSpace).r,
);

/** One value for all of a mesh's vertices. */
const constant = (/** @type {number[]} */ values) =>
  new THREE.InstancedBufferAttribute(new Float32Array(values), values.length);

/** Its own space is the world's, in cells. Move or scale it as you like. */
export class StreamGroup extends THREE.Group {
  /** Terrain's. Its `color` multiplies the ground's. */
  groundMaterial = new THREE.MeshStandardMaterial({ roughness: 1 });
  /** For other kinds, in the colour of the daemon's pictures. */
  plainMaterial = new THREE.MeshStandardMaterial({ roughness: 0.5, side: THREE.DoubleSide });
  /** For meshes that have colours of their own. */
  coloredMaterial = new THREE.MeshStandardMaterial({ roughness: 0.5, side: THREE.DoubleSide, vertexColors: true });

  /** @type {Map<Mesh, THREE.Mesh>} */ #objects = new Map();
  /** @type {Record<string, number | number[]>} */ #land = {};
  /** @type {import("./isoforge.js").Look | undefined} */ #look;
  #sentEye = new THREE.Vector3(Infinity, 0, 0);
  #stream;
  #unsubscribe;

  /**
   * Fetches the daemon's shaders, and returns a group that shows the stream from then on.
   * @param {Stream} stream
   */
  static async create(stream) {
    const texts = await Promise.all(GROUND_FILES.map((name) => stream.shader(`${name}.glsl`)));
    return new StreamGroup(stream, texts.join("\n"));
  }

  /**
   * @private
   * @param {Stream} stream
   * @param {string} groundShader
   */
  constructor(stream, groundShader) {
    super();
    this.#stream = stream;
    this.groundMaterial.onBeforeCompile = (shader) => {
      shader.uniforms.land = { value: this.#land };
      shader.vertexShader = shader.vertexShader.replace("void main() {", VERTEX_START);
      shader.fragmentShader = shader.fragmentShader.replace(
        "void main() {",
        () => `${groundShader}\n${FRAGMENT_START}`,
      );
      for (const [chunk, code] of Object.entries(GROUND_CHUNKS))
        shader.fragmentShader = shader.fragmentShader.replace(`#include <${chunk}>`, `$&\n${code}`);
    };
    this.#unsubscribe = stream.on("commit", ({ removed, added }) => this.#show(removed, added));
    this.#show([], [...stream.meshes.values()]);
  }

  /**
   * Has the daemon load the terrain around this object, such as the camera. Call it for each frame.
   * @param {THREE.Object3D} object
   */
  follow(object) {
    const eye = this.worldToLocal(object.getWorldPosition(new THREE.Vector3()));
    eye.sub(new THREE.Vector3(...this.#stream.offset));
    if (eye.distanceTo(this.#sentEye) < FOLLOW_CELLS) return;
    this.#sentEye = eye;
    this.#stream.view({ eye: eye.toArray() });
  }

  /** Stops showing the stream, and frees what the GPU holds. The stream stays open. */
  dispose() {
    this.#unsubscribe();
    this.#show([...this.#objects.keys()], []);
    for (const material of [this.groundMaterial, this.plainMaterial, this.coloredMaterial]) material.dispose();
  }

  /** @type {(removed: Mesh[], added: Mesh[]) => void} */
  #show(removed, added) {
    for (const mesh of removed) {
      this.#objects.get(mesh)?.removeFromParent().geometry.dispose();
      this.#objects.delete(mesh);
    }
    const look = this.#stream.scene?.look;
    const restyled = look && look !== this.#look;
    if (restyled) this.#takeLook(look);
    for (const mesh of added) this.#add(mesh);
    for (const mesh of restyled ? this.#objects.keys() : added) this.#dress(mesh);
  }

  /** @param {import("./isoforge.js").Look} look */
  #takeLook(look) {
    this.#sentEye.x = Infinity; // A new subscription has no camera.
    this.#look = look;
    for (const [name, values] of Object.entries(look.uniforms))
      this.#land[name.replace("land.", "")] = values.length > 1 ? values : values[0];
    const [red, green, blue] = look.uniforms.u_tint ?? [1, 1, 1];
    this.plainMaterial.color.setRGB(red, green, blue, THREE.SRGBColorSpace);
  }

  /** @param {Mesh} mesh */
  #add(mesh) {
    const geometry = new THREE.BufferGeometry().setIndex(new THREE.BufferAttribute(mesh.indices, 1));
    geometry.setAttribute("position", new THREE.BufferAttribute(mesh.positions, 3));
    geometry.setAttribute("normal", new THREE.BufferAttribute(mesh.normals, 3));
    geometry.setAttribute("a_corner", constant([0, 0, 0]));
    ["a_paint_0", "a_paint_1", "a_occlusion"].forEach((name, channel) => {
      const bytes = mesh.channels[channel];
      geometry.setAttribute(name, bytes ? new THREE.BufferAttribute(bytes, 4, true) : constant([0, 0, 0, 0]));
    });
    if (mesh.colors) {
      const linear = Float32Array.from(mesh.colors, (byte, i) => (i % 4 === 3 ? 1 : LINEAR[byte]));
      geometry.setAttribute("color", new THREE.BufferAttribute(linear, 4));
    }
    const object = Object.assign(new THREE.Mesh(geometry, this.plainMaterial), { name: mesh.key });
    // They follow the group's, whenever those are set.
    for (const flag of /** @type {const} */ (["castShadow", "receiveShadow"]))
      Object.defineProperty(object, flag, {
        get: () => this[flag],
        set: (value) => {
          this[flag] = value;
        },
      });
    object.position.fromArray(mesh.origin);
    this.#objects.set(mesh, object);
    this.add(object);
    object.updateWorldMatrix(true, false); // A ray may be cast at it before it has been drawn.
  }

  /** @param {Mesh} mesh Gives its object what depends on the look. */
  #dress(mesh) {
    const [object, look] = [this.#objects.get(mesh), this.#look];
    if (!object || !look) return;
    const isTinted = !mesh.colors || look.uniforms.u_tint?.[3] > 0;
    object.material =
      look.style !== "studio" ? this.groundMaterial : isTinted ? this.plainMaterial : this.coloredMaterial;
    const [x, y, z] = mesh.origin;
    const corner = object.geometry.getAttribute("a_corner");
    corner.setXYZ(0, x % PATTERN_PERIOD, y - look.anchor[1], z % PATTERN_PERIOD).needsUpdate = true;
  }
}
