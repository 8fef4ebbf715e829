// Draws the streamed meshes in WebGL 2, with the daemon's own shaders; docs/pictures.md describes their inputs.
import { request } from "./daemon.js";
import { add, length, subtract } from "./vector.js";

/**
 * @typedef {import("./vector.js").Vector} Vector
 * @typedef {import("./isoforge.js").Look} Look
 * @typedef {import("./isoforge.js").Mesh} Mesh
 * @typedef {Look["programs"]["surface"]} ProgramFiles
 * @typedef {{mesh: Mesh, array: WebGLVertexArrayObject, buffers: WebGLBuffer[]}} Resident
 * @typedef {object} DrawState
 * @property {import("./camera.js").Camera} camera
 * @property {Look} look
 * @property {Vector} offset Where the zero of camera space is in the world.
 * @property {number} far How far from the eye anything can be.
 * @property {Vector[] | null} clip A box whose sides cut the meshes off.
 */

const [POSITION, NORMAL, COLOR, PAINT] = [0, 1, 2, 4];
const PATTERN_PERIOD = 4096;
const CLIP_MARGIN = [0.25, 0, 0.25]; // Spares the caps of a closed terrain, which lie on the box.
const UNCLIPPED = [
  [-1e30, 0, -1e30],
  [1e30, 0, 1e30],
];

export class MeshRenderer {
  /** @type {Map<string, Resident>} */ #meshes = new Map();
  /** @type {Map<string, WebGLProgram | null>} Null while its files are on their way. */ #programs = new Map();
  #gl;
  #ready;

  /**
   * @param {WebGL2RenderingContext} gl
   * @param {(failure?: Error) => void} ready Called when a program that was missing can be drawn with, or has failed.
   */
  constructor(gl, ready) {
    this.#gl = gl;
    this.#ready = ready;
  }

  get triangles() {
    return [...this.#meshes.values()].reduce((sum, { mesh }) => sum + mesh.indices.length / 3, 0);
  }

  /** @param {Map<string, Mesh>} meshes All that is to be shown. */
  show(meshes) {
    for (const [key, resident] of this.#meshes) {
      if (meshes.get(key)?.indices === resident.mesh.indices) continue;
      this.#gl.deleteVertexArray(resident.array);
      for (const buffer of resident.buffers) this.#gl.deleteBuffer(buffer);
      this.#meshes.delete(key);
    }
    for (const [key, mesh] of meshes) {
      const resident = this.#meshes.get(key);
      if (!resident) this.#meshes.set(key, this.#upload(mesh));
      else if (resident.mesh !== mesh) this.#move(resident, mesh);
    }
  }

  /** @type {(mesh: Mesh) => Resident} Its positions and normals have the first two buffers. */
  #upload(mesh) {
    const gl = this.#gl;
    /** @type {Resident} */
    const resident = { mesh, array: gl.createVertexArray(), buffers: [] };
    /** @type {(target: number, values: ArrayBufferView) => void} */
    const fill = (target, values) => {
      resident.buffers.push(gl.createBuffer());
      gl.bindBuffer(target, resident.buffers[resident.buffers.length - 1]);
      gl.bufferData(target, values, gl.STATIC_DRAW);
    };
    /** @type {(attribute: number, values?: Float32Array | Uint8Array) => void} */
    const bind = (attribute, values) => {
      if (!values) return;
      fill(gl.ARRAY_BUFFER, values);
      const isBytes = values instanceof Uint8Array;
      gl.vertexAttribPointer(attribute, isBytes ? 4 : 3, isBytes ? gl.UNSIGNED_BYTE : gl.FLOAT, isBytes, 0, 0);
      gl.enableVertexAttribArray(attribute);
    };
    gl.bindVertexArray(resident.array);
    bind(POSITION, mesh.positions);
    bind(NORMAL, mesh.normals);
    bind(COLOR, mesh.colors);
    for (const channel of [0, 1]) bind(PAINT + channel, mesh.channels[channel]);
    fill(gl.ELEMENT_ARRAY_BUFFER, mesh.indices);
    return resident;
  }

  /** @type {(resident: Resident, mesh: Mesh) => void} To a mesh that has the same triangles. */
  #move(resident, mesh) {
    const gl = this.#gl;
    resident.mesh = mesh;
    [mesh.positions, mesh.normals].forEach((values, index) => {
      gl.bindBuffer(gl.ARRAY_BUFFER, resident.buffers[index]);
      gl.bufferSubData(gl.ARRAY_BUFFER, 0, values);
    });
  }

  /** @param {ProgramFiles} files */
  async #build(files) {
    const gl = this.#gl;
    const program = gl.createProgram();
    for (const [type, names] of new Map().set(gl.VERTEX_SHADER, files.vertex).set(gl.FRAGMENT_SHADER, files.fragment)) {
      const texts = await Promise.all(
        names.map(async (/** @type {string} */ name) => (await request(`/static/${name}`)).text()),
      );
      const shader = /** @type {WebGLShader} */ (gl.createShader(type));
      gl.shaderSource(shader, ["#version 300 es", ...texts].join("\n"));
      gl.compileShader(shader);
      if (!gl.getShaderParameter(shader, gl.COMPILE_STATUS))
        throw new Error(`${names}: ${gl.getShaderInfoLog(shader)}`);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS))
      throw new Error(`${files.fragment}: ${gl.getProgramInfoLog(program)}`);
    return program;
  }

  /** @param {ProgramFiles} files */
  #program(files) {
    const key = JSON.stringify(files);
    if (!this.#programs.has(key)) {
      this.#programs.set(key, null);
      this.#build(files)
        .then((program) => this.#programs.set(key, program))
        .then(() => this.#ready(), this.#ready);
    }
    return this.#programs.get(key);
  }

  /** @type {(program: WebGLProgram, uniforms: Record<string, number[]>) => void} */
  #use(program, uniforms) {
    const gl = this.#gl;
    gl.useProgram(program);
    for (const [name, values] of Object.entries(uniforms)) {
      const setter = [gl.uniform1fv, gl.uniform2fv, gl.uniform3fv, gl.uniform4fv][values.length - 1];
      setter.call(gl, gl.getUniformLocation(program, name), values);
    }
  }

  /** @type {(state: DrawState, eye: Vector, cell: Vector) => Record<string, number[]>} `eye` is in world space. */
  #uniforms({ camera, look, far, clip }, eye, cell) {
    const { right, up, forward } = camera.basis;
    const half = Math.tan((camera.fov * Math.PI) / 360);
    const near = Math.min(camera.distance / 200, far / 2000);
    const [low, high] =
      clip?.map((corner, side) => add(subtract(corner, camera.eye), CLIP_MARGIN, side ? 1 : -1)) ?? UNCLIPPED;
    return {
      ...look.uniforms,
      u_right: right,
      u_up: up,
      u_forward: forward,
      u_lens: [(half * this.#gl.drawingBufferWidth) / this.#gl.drawingBufferHeight, half],
      u_crop: [0, 0, 1, 1],
      u_depth: [(far + near) / (far - near), (-2 * far * near) / (far - near), 1],
      u_eye: subtract(eye, cell),
      u_place: [eye[0] % PATTERN_PERIOD, eye[1] - look.anchor[1], eye[2] % PATTERN_PERIOD],
      u_clip: [low[0], low[2], high[0], high[2]],
    };
  }

  /**
   * Returns false if the shaders have yet to arrive.
   * @param {DrawState} state
   */
  draw(state) {
    const gl = this.#gl;
    const [surface, backdrop] = [
      this.#program(state.look.programs.surface),
      this.#program(state.look.programs.backdrop),
    ];
    if (!surface || !backdrop) return false;
    // The shaders see only places relative to the eye's own cell, which fit in single precision.
    const eye = add(state.camera.eye, state.offset);
    const cell = eye.map(Math.trunc);
    const uniforms = this.#uniforms(state, eye, cell);
    gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.clearColor(...(state.look.clear ?? [0, 0, 0, 1]));
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.enable(gl.DEPTH_TEST);
    gl.depthFunc(gl.LEQUAL);
    for (const attribute of [COLOR, PAINT]) gl.vertexAttrib4f(attribute, 0, 0, 0, 0);

    this.#use(surface, uniforms);
    const offsetAt = gl.getUniformLocation(surface, "u_offset");
    const placed = [...this.#meshes.values()].map((each) => ({ ...each, offset: subtract(each.mesh.origin, cell) }));
    placed.sort((a, b) => length(a.offset) - length(b.offset));
    // Back faces are pushed away, or they would win samples along a ridge and dot it with their dark.
    gl.enable(gl.CULL_FACE);
    gl.enable(gl.POLYGON_OFFSET_FILL);
    for (const [culled, push] of new Map().set(gl.BACK, 0).set(gl.FRONT, 1)) {
      gl.cullFace(culled);
      gl.polygonOffset(push, push);
      for (const { mesh, array, offset } of placed) {
        gl.uniform3fv(offsetAt, offset);
        gl.bindVertexArray(array);
        gl.drawElements(gl.TRIANGLES, mesh.indices.length, gl.UNSIGNED_INT, 0);
      }
    }
    gl.disable(gl.CULL_FACE);
    gl.disable(gl.POLYGON_OFFSET_FILL);
    gl.bindVertexArray(null);
    if (!state.look.clear) {
      this.#use(backdrop, uniforms);
      gl.drawArrays(gl.TRIANGLES, 0, 3);
    }
    return true;
  }
}
