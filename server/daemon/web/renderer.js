// Draws the streamed meshes in WebGL 2, with the daemon's own shaders; docs/pictures.md describes their inputs.
import { request } from "./daemon.js";
import { PAYLOAD } from "./stream.js";
import { add, length, subtract } from "./vector.js";

/**
 * @typedef {import("./vector.js").Vector} Vector
 * @typedef {import("./stream.js").BinaryMessage} BinaryMessage
 * @typedef {{vertex: string[], fragment: string[]}} ProgramFiles
 * @typedef {object} Look
 * @property {{surface: ProgramFiles, backdrop: ProgramFiles}} programs
 * @property {Record<string, number[]>} uniforms
 * @property {Vector} anchor The place in the world from which its heights count.
 * @property {[number, number, number, number] | null} clear
 * @typedef {{array: WebGLVertexArrayObject, vertices: WebGLBuffer, indices: WebGLBuffer, origin: Vector, triangles: number}} Mesh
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
  /** @type {Map<string, Mesh>} */ #meshes = new Map();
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
    return [...this.#meshes.values()].reduce((sum, mesh) => sum + mesh.triangles, 0);
  }

  /** @param {string[]} keys */
  drop(keys = [...this.#meshes.keys()]) {
    for (const key of keys) {
      const mesh = this.#meshes.get(key);
      this.#gl.deleteVertexArray(mesh?.array ?? null);
      for (const buffer of mesh ? [mesh.vertices, mesh.indices] : []) this.#gl.deleteBuffer(buffer);
      this.#meshes.delete(key);
    }
  }

  /** @param {BinaryMessage} binary */
  put(binary) {
    const gl = this.#gl;
    if (binary.payload === PAYLOAD.plain) {
      this.drop([binary.key]);
      this.#meshes.set(binary.key, this.#upload(binary));
    } else {
      gl.bindBuffer(gl.ARRAY_BUFFER, this.#meshes.get(binary.key)?.vertices ?? null);
      gl.bufferSubData(gl.ARRAY_BUFFER, 0, binary.bytes);
    }
  }

  /**
   * @param {BinaryMessage} binary
   * @returns {Mesh}
   */
  #upload({ bytes, vertices, triangles, colored, origin }) {
    const gl = this.#gl;
    const mesh = {
      array: gl.createVertexArray(),
      vertices: gl.createBuffer(),
      indices: gl.createBuffer(),
      origin,
      triangles,
    };
    const [normalsAt, indicesAt, colorsAt] = [12 * vertices, 24 * vertices, 24 * vertices + 12 * triangles];
    gl.bindVertexArray(mesh.array);
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, mesh.indices);
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, bytes.subarray(indicesAt, colorsAt), gl.STATIC_DRAW);
    gl.bindBuffer(gl.ARRAY_BUFFER, mesh.vertices);
    gl.bufferData(gl.ARRAY_BUFFER, bytes.length - 12 * triangles, gl.STATIC_DRAW);
    gl.bufferSubData(gl.ARRAY_BUFFER, 0, bytes.subarray(0, indicesAt));
    gl.bufferSubData(gl.ARRAY_BUFFER, indicesAt, bytes.subarray(colorsAt));
    gl.vertexAttribPointer(POSITION, 3, gl.FLOAT, false, 0, 0);
    gl.vertexAttribPointer(NORMAL, 3, gl.FLOAT, false, 0, normalsAt);
    gl.vertexAttribPointer(COLOR, 4, gl.UNSIGNED_BYTE, true, 0, indicesAt);
    for (const attribute of [POSITION, NORMAL, ...(colored ? [COLOR] : [])]) gl.enableVertexAttribArray(attribute);
    return mesh;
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
    const placed = [...this.#meshes.values()].map((mesh) => ({ mesh, offset: subtract(mesh.origin, cell) }));
    for (const { mesh, offset } of placed.sort((a, b) => length(a.offset) - length(b.offset))) {
      gl.uniform3fv(offsetAt, offset);
      gl.bindVertexArray(mesh.array);
      gl.drawElements(gl.TRIANGLES, 3 * mesh.triangles, gl.UNSIGNED_INT, 0);
    }
    gl.bindVertexArray(null);
    if (!state.look.clear) {
      this.#use(backdrop, uniforms);
      gl.drawArrays(gl.TRIANGLES, 0, 3);
    }
    return true;
  }
}
