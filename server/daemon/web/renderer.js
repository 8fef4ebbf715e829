// Draws the streamed meshes in WebGL 2, with the daemon's own shaders; docs/pictures.md describes their inputs.
import { request } from "./daemon.js";
import { MOST_CASCADES, lensUniforms, lookUniforms, maySee, mirrorLens, planShadows } from "./passes.js";
import { add, length, subtract } from "./vector.js";

/**
 * @typedef {import("./vector.js").Vector} Vector
 * @typedef {import("./isoforge.js").Look} Look
 * @typedef {import("./isoforge.js").Mesh} Mesh
 * @typedef {Look["programs"]["surface"]} ProgramFiles
 * @typedef {import("./passes.js").Lens} Lens
 * @typedef {import("./passes.js").Uniforms} Uniforms
 * @typedef {{fadesIn: number, fadesOut: number}} Fade When each starts, by frameTime().
 * @typedef {{mesh: Mesh, array: WebGLVertexArrayObject, buffers: Map<number, WebGLBuffer>, textures: WebGLTexture | null} & Fade} Resident
 * @typedef {object} DrawState
 * @property {import("./camera.js").Camera} camera
 * @property {Look} look
 * @property {Vector} offset Where the zero of camera space is in the world.
 * @property {number} far How far from the eye anything can be.
 * @property {Vector[] | null} clip A box whose sides cut the meshes off.
 */

const [POSITION, NORMAL, COLOR, OCCLUSION, PAINT, TEXEL, INDICES] = [0, 1, 2, 3, 4, 6, -1];
const [SHADOW_UNIT, MIRROR_UNIT, TEXTURES_UNIT] = [1, 2, 3];
const FADE_MILLISECONDS = 400;
const frameTime = () => Number(document.timeline.currentTime);
const CLIP_MARGIN = [0.25, 0, 0.25]; // Spares the caps of a closed terrain, which lie on the box.

/** @type {(mesh: Mesh) => [number, Float32Array | Uint8Array | undefined][]} What a vertex animation changes. */
const movingArrays = ({ positions, normals, channels }) => [
  [POSITION, positions],
  [NORMAL, normals],
  [OCCLUSION, channels[2]],
];

/**
 * The shares of the dither that a mesh leaves out. A pixel shows the meshes as they were a moment ago, which is longer
 * the higher its place in the dither, so it sees one whole commit however many overlap.
 * @type {(fade: Fade, now: number) => number[]}
 */
const fadeAt = ({ fadesIn, fadesOut }, now) => [
  Math.max((now - fadesOut) / FADE_MILLISECONDS, 0),
  Math.max(1 - (now - fadesIn) / FADE_MILLISECONDS, 0),
];

export class MeshRenderer {
  /** @type {Map<string, Resident>} */ #meshes = new Map();
  /** @type {Map<string, WebGLProgram | null>} Null while its files are on their way. */ #programs = new Map();
  /** @type {Resident[]} No longer shown, but still drawn. */ #fading = [];
  #isEndless = false;
  #nextFrame = 0;
  #gl;
  #ready;
  #maps;

  /**
   * @param {WebGL2RenderingContext} gl
   * @param {(failure?: Error) => void} ready Called when a program that was missing can be drawn with, or has failed.
   */
  constructor(gl, ready) {
    this.#gl = gl;
    this.#ready = ready;
    const [shadows, mirror, mirrorDepth] = [0, 1, 2].map(() => gl.createTexture());
    this.#maps = { framebuffer: gl.createFramebuffer(), shadows, mirror, mirrorDepth, sizes: "" };
  }

  get isFading() {
    return this.#fading.length > 0;
  }

  get triangles() {
    return [...this.#meshes.values()].reduce((sum, { mesh }) => sum + mesh.indices.length / 3, 0);
  }

  /**
   * A commit that drops chunks, as a change in the levels of detail does, starts a cross-fade.
   * @param {Map<string, Mesh>} meshes All that is to be shown.
   */
  show(meshes) {
    const now = frameTime();
    const fades = this.#isEndless && [...this.#meshes.keys()].some((key) => !meshes.has(key));
    const before = new Map(this.#meshes);
    for (const [key, resident] of before) {
      if (meshes.get(key)?.indices === resident.mesh.indices) continue;
      this.#fading.push({ ...resident, fadesOut: fades ? now : -Infinity });
      this.#meshes.delete(key);
    }
    this.#freeFaded(now);
    for (const [key, mesh] of meshes) {
      const resident = this.#meshes.get(key);
      if (resident?.mesh === mesh) continue;
      if (resident) this.#fill(Object.assign(resident, { mesh }), movingArrays(mesh));
      else this.#meshes.set(key, this.#upload(mesh, fades ? now : (before.get(key)?.fadesIn ?? -Infinity)));
    }
  }

  /** @param {number} now */
  #freeFaded(now) {
    const isOver = (/** @type {Resident} */ resident) => fadeAt(resident, now)[0] >= 1;
    for (const { array, buffers, textures } of this.#fading.filter(isOver)) {
      this.#gl.deleteTexture(textures);
      this.#gl.deleteVertexArray(array);
      for (const buffer of buffers.values()) this.#gl.deleteBuffer(buffer);
    }
    this.#fading = this.#fading.filter((resident) => !isOver(resident));
  }

  /** @param {NonNullable<Mesh["textures"]>} textures */
  #uploadTextures({ side, layers, pixels }) {
    const gl = this.#gl;
    const [target, texture] = [gl.TEXTURE_2D_ARRAY, gl.createTexture()];
    gl.activeTexture(gl.TEXTURE0 + TEXTURES_UNIT);
    gl.bindTexture(target, texture);
    gl.texImage3D(target, 0, gl.RGBA8, side, side, layers, 0, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
    gl.generateMipmap(target);
    gl.texParameteri(target, gl.TEXTURE_MIN_FILTER, gl.LINEAR_MIPMAP_LINEAR);
    const anisotropy = gl.getExtension("EXT_texture_filter_anisotropic");
    if (anisotropy) gl.texParameteri(target, anisotropy.TEXTURE_MAX_ANISOTROPY_EXT, 4);
    return texture;
  }

  /** @type {(mesh: Mesh, fadesIn: number) => Resident} */
  #upload(mesh, fadesIn) {
    const [array, textures] = [
      this.#gl.createVertexArray(),
      mesh.textures ? this.#uploadTextures(mesh.textures) : null,
    ];
    const resident = { mesh, array, buffers: new Map(), textures, fadesIn, fadesOut: Infinity };
    const [first, second] = mesh.channels;
    this.#fill(resident, [
      ...movingArrays(mesh),
      [COLOR, mesh.colors],
      [PAINT, first],
      [PAINT + 1, second],
      [TEXEL, mesh.textures?.texels],
      [INDICES, mesh.indices],
    ]);
    return resident;
  }

  /** @type {(resident: Resident, arrays: [number, ArrayBufferView | undefined][]) => void} */
  #fill({ array, buffers }, arrays) {
    const gl = this.#gl;
    gl.bindVertexArray(array);
    for (const [attribute, values] of arrays) {
      if (!values) continue;
      const target = attribute === INDICES ? gl.ELEMENT_ARRAY_BUFFER : gl.ARRAY_BUFFER;
      const buffer = buffers.get(attribute) ?? gl.createBuffer();
      buffers.set(attribute, buffer);
      gl.bindBuffer(target, buffer);
      gl.bufferData(target, values, gl.STATIC_DRAW);
      if (attribute === INDICES) continue;
      const isBytes = values instanceof Uint8Array;
      gl.vertexAttribPointer(attribute, isBytes ? 4 : 3, isBytes ? gl.UNSIGNED_BYTE : gl.FLOAT, isBytes, 0, 0);
      gl.enableVertexAttribArray(attribute);
    }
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
      gl.shaderSource(shader, ["#version 300 es", "#define HAS_MAPS", ...texts].join("\n"));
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

  /** @type {(program: WebGLProgram, uniforms: Uniforms) => void} */
  #use(program, uniforms) {
    const gl = this.#gl;
    gl.useProgram(program);
    gl.uniform1i(gl.getUniformLocation(program, "u_shadow_maps"), SHADOW_UNIT);
    gl.uniform1i(gl.getUniformLocation(program, "u_mirror"), MIRROR_UNIT);
    gl.uniform1i(gl.getUniformLocation(program, "u_textures"), TEXTURES_UNIT);
    for (const [name, values] of Object.entries(uniforms)) {
      const setter = [gl.uniform1fv, gl.uniform2fv, gl.uniform3fv, gl.uniform4fv][values.length - 1];
      setter.call(gl, gl.getUniformLocation(program, name), values);
    }
  }

  /**
   * Nearest first. Back faces are pushed away, or they would win samples along a ridge and dot it with their dark.
   * @param {WebGLProgram} program
   * @param {Lens} lens
   * @param {Uniforms} uniforms
   * @param {{now?: number, skipsFronts?: boolean}} options With `now`, fades are shown.
   */
  #drawMeshes(program, lens, uniforms, { now, skipsFronts }) {
    const gl = this.#gl;
    this.#use(program, { ...uniforms, ...lensUniforms(lens) });
    const [offsetAt, fadeUniform] = ["u_offset", "u_fade"].map((name) => gl.getUniformLocation(program, name));
    const cell = lens.eye.map(Math.trunc);
    const residents = [...this.#meshes.values(), ...(now ? this.#fading : [])];
    const placed = residents
      .filter(({ mesh }) => !this.#isEndless || maySee(lens, mesh))
      .map((each) => ({ ...each, offset: subtract(each.mesh.origin, cell) }));
    placed.sort((a, b) => length(a.offset) - length(b.offset));
    gl.enable(gl.CULL_FACE);
    gl.enable(gl.POLYGON_OFFSET_FILL);
    for (const culled of skipsFronts ? [gl.FRONT] : [gl.BACK, gl.FRONT]) {
      const push = Number(culled === gl.FRONT && !skipsFronts);
      gl.cullFace(culled);
      gl.polygonOffset(push, push);
      for (const resident of placed) {
        gl.uniform3fv(offsetAt, resident.offset);
        gl.uniform2fv(fadeUniform, now ? fadeAt(resident, now) : [0, 0]);
        gl.bindVertexArray(resident.array);
        if (resident.textures) {
          gl.activeTexture(gl.TEXTURE0 + TEXTURES_UNIT);
          gl.bindTexture(gl.TEXTURE_2D_ARRAY, resident.textures);
        }
        gl.drawElements(gl.TRIANGLES, resident.mesh.indices.length, gl.UNSIGNED_INT, 0);
      }
    }
    gl.disable(gl.CULL_FACE);
    gl.disable(gl.POLYGON_OFFSET_FILL);
    gl.bindVertexArray(null);
  }

  /** @type {(unit: number, target: number, texture: WebGLTexture | null) => void} */
  #bindTexture(unit, target, texture) {
    const gl = this.#gl;
    gl.activeTexture(gl.TEXTURE0 + unit);
    gl.bindTexture(target, texture);
    if (!texture) return;
    gl.texParameteri(target, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
    for (const wrap of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(target, wrap, gl.CLAMP_TO_EDGE);
  }

  /** @type {(side: number, width: number, height: number) => void} Of the shadow maps, and of the mirror image. */
  #sizeMaps(side, width, height) {
    const [gl, maps] = [this.#gl, this.#maps];
    const sizes = [side, width, height].join();
    if (sizes === maps.sizes) return;
    maps.sizes = sizes;
    const [array, flat, depth] = [gl.TEXTURE_2D_ARRAY, gl.TEXTURE_2D, gl.DEPTH_COMPONENT24];
    this.#bindTexture(SHADOW_UNIT, array, maps.shadows);
    gl.texParameteri(array, gl.TEXTURE_COMPARE_MODE, gl.COMPARE_REF_TO_TEXTURE);
    gl.texImage3D(array, 0, depth, side, side, MOST_CASCADES, 0, gl.DEPTH_COMPONENT, gl.UNSIGNED_INT, null);
    this.#bindTexture(MIRROR_UNIT, flat, maps.mirrorDepth);
    gl.texImage2D(flat, 0, depth, width, height, 0, gl.DEPTH_COMPONENT, gl.UNSIGNED_INT, null);
    this.#bindTexture(MIRROR_UNIT, flat, maps.mirror);
    gl.texImage2D(flat, 0, gl.RGBA8, width, height, 0, gl.RGBA, gl.UNSIGNED_BYTE, null);
  }

  /**
   * Draws the shadow maps and the mirror image, and returns the uniforms for the view itself.
   * @type {(look: Look, view: Lens, window: Vector[] | null, depth: WebGLProgram, surface: WebGLProgram) => Uniforms}
   */
  #fillMaps(look, view, window, depth, surface) {
    const [gl, maps] = [this.#gl, this.#maps];
    const side = look.style === "studio" ? 512 : gl.drawingBufferHeight > 600 ? 2048 : 1024;
    const [shadows, mirror] = [planShadows(look, view, side), mirrorLens(look, view)];
    const [width, height] = [gl.drawingBufferWidth, gl.drawingBufferHeight].map((pixels) =>
      mirror ? Math.ceil(pixels / 2) : 1,
    );
    this.#sizeMaps(side, width, height);
    gl.bindFramebuffer(gl.FRAMEBUFFER, maps.framebuffer);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, null, 0);
    gl.viewport(0, 0, side, side);
    shadows.lenses.forEach((lens, layer) => {
      gl.framebufferTextureLayer(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, maps.shadows, 0, layer);
      gl.clear(gl.DEPTH_BUFFER_BIT);
      this.#drawMeshes(depth, lens, {}, { skipsFronts: look.style !== "studio" });
    });

    const uniformsFor = (/** @type {Lens} */ lens) => ({
      ...lookUniforms(look, lens, window),
      ...shadows.uniforms(lens.eye),
    });
    this.#bindTexture(MIRROR_UNIT, gl.TEXTURE_2D, null); // A pass may not be able to read what it draws into.
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, maps.mirror, 0);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.TEXTURE_2D, maps.mirrorDepth, 0);
    gl.viewport(0, 0, width, height);
    gl.clearColor(0, 0, 0, 0);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    if (mirror) {
      const above = { "land.shows_water": [0], u_lowest: [1, (view.eye[1] - mirror.eye[1]) / 2] };
      this.#drawMeshes(surface, mirror, { ...uniformsFor(mirror), ...above }, {});
    }
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    this.#bindTexture(MIRROR_UNIT, gl.TEXTURE_2D, maps.mirror);
    return { ...uniformsFor(view), u_lowest: [0, 0] };
  }

  /**
   * Returns false if the shaders have yet to arrive. While a fade goes on, it draws again by itself.
   * @param {DrawState} state
   */
  draw(state) {
    const { camera, look, offset, far, clip } = state;
    cancelAnimationFrame(this.#nextFrame);
    const gl = this.#gl;
    const { programs } = look;
    const [surface, backdrop, depth] = [programs.surface, programs.backdrop, programs.depth].map((files) =>
      this.#program(files),
    );
    if (!surface || !backdrop || !depth) return false;
    this.#isEndless = look.style !== "studio" && !clip;
    const now = this.#isEndless ? frameTime() : Number.MAX_VALUE; // Leaving a flight ends its fades.
    this.#freeFaded(now);

    const parallel = camera.projection === "orthographic";
    const half = Math.tan((camera.fov * Math.PI) / 360) * (parallel ? camera.distance : 1);
    const view = {
      eye: add(camera.eye, offset),
      basis: camera.basis,
      half: [(half * gl.drawingBufferWidth) / gl.drawingBufferHeight, half],
      parallel,
      near: Math.min(camera.distance / 200, far / 16000),
      far: this.#isEndless ? look.haze_distance : far,
    };
    const window = clip?.map((corner, side) => add(add(corner, offset), CLIP_MARGIN, side ? 1 : -1)) ?? null;
    gl.enable(gl.DEPTH_TEST);
    gl.depthFunc(gl.LEQUAL);
    gl.vertexAttrib4f(COLOR, 0, 0, 0, 0);
    const uniforms = this.#fillMaps(look, view, window, depth, surface);

    gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.clearColor(...(look.clear ?? [0, 0, 0, 1]));
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    this.#drawMeshes(surface, view, uniforms, { now });
    if (!look.clear || length(look.floor_normal) > 0) {
      this.#use(backdrop, { ...uniforms, ...lensUniforms(view) });
      gl.drawArrays(gl.TRIANGLES, 0, 3);
    }
    if (this.isFading) this.#nextFrame = requestAnimationFrame(() => this.draw(state));
    return true;
  }
}
