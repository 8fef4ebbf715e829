// A subscription to a daemon's stream, which outlasts its connection. docs/stream.md has the protocol.
import { Connection } from "./connection.js";
import { readCases } from "./lattice_join.js";
import { readMessage } from "./message.js";
import { Problem } from "./problem.js";

/** @typedef {import("./message.js").Mesh} Mesh */
/** @typedef {Record<string, any>} Params */
/** @typedef {{op: string, shape?: string} & Record<string, unknown>} Brush */
/** @typedef {{eye: number[], target: number[], up: number[], fov: number}} Camera */
/** @typedef {Partial<Camera> & {width?: number, height?: number}} View */
/** @typedef {{position: number[], normal: number[], material: string} | null} Hit */

/**
 * @typedef {object} Subscription The members of the message `subscribe`.
 * @property {string} [kind] "terrain" unless it is given.
 * @property {Params} [params]
 * @property {string} [as] "mesh" or "image".
 * @property {string} [encoding] "lattice" unless it is given.
 * @property {boolean} [textures] Whether meshes come with theirs.
 * @property {number} [view_distance]
 * @property {boolean} [lod]
 * @property {number} [window]
 */

/**
 * @typedef {object} Look The colours and light of the daemon's own pictures.
 * @property {string} style
 * @property {Record<"surface" | "backdrop" | "depth", {vertex: string[], fragment: string[]}>} programs
 * @property {Record<string, number[]>} uniforms
 * @property {number[]} anchor The place in the world from which its heights count.
 * @property {[number, number, number, number] | null} clear
 * @property {string} lighting
 * @property {number} haze_distance
 * @property {number | null} water_level Above the anchor.
 * @property {number[]} sun The unit vector toward it, if the user has placed it; else zero.
 * @property {number[]} floor_normal Zero if there is no floor.
 * @property {number} floor_level
 * @property {number[]} stage_low With `stage_high`, the box around a studio's subject.
 * @property {number[]} stage_high
 */

/**
 * @typedef {{time: number, value: number[], velocity: number[]}[]} Spline The keys of a cubic Hermite spline.
 * @typedef {{orbit: number, end: number, eye: Spline, target: Spline, fov: Spline}} CameraMotion
 */

/**
 * @typedef {object} Scene What the messages `subscribed` and `updated` say.
 * @property {Params} params
 * @property {Camera} camera
 * @property {number[][] | null} bounds
 * @property {number[][]} [window]
 * @property {number} duration
 * @property {boolean} moves
 * @property {CameraMotion | null} camera_motion
 * @property {boolean} vertex_animation
 * @property {string[]} notes
 * @property {Look} look
 */

/**
 * @typedef {object} Commit Take `removed` away, then show `added`.
 * @property {Mesh[]} removed Those that `added` replaces are among them.
 * @property {Mesh[]} added
 * @property {Uint8Array<ArrayBuffer>} [picture] A JPEG.
 * @property {number} time
 * @property {number} [revision] Of terrain.
 * @property {boolean} settled Nothing more is to come for the requests that it answers.
 * @property {string[]} notes
 */

/**
 * @typedef {object} Events What each event's listeners are given.
 * @property {Scene} scene
 * @property {Commit} commit
 * @property {Problem} error One that no call is waiting for.
 * @property {Problem | null} connection Why it is lost, or null when it has been made.
 */

/**
 * @typedef {object} Request
 * @property {Record<string, any>} message
 * @property {number} id 0 unless it is under way on this socket.
 * @property {(value: any) => void} resolve
 * @property {(problem: Problem) => void} reject
 */

const RETRY_MILLISECONDS = 1000;

// Node 18 and pages that are not served securely have no crypto.randomUUID().
const newKey = () => [0, 1, 2].map(() => Math.random().toString(36).slice(2)).join("");

export class Stream {
  /** @type {Map<string, Mesh>} What is shown, by key. */ meshes = new Map();
  /** @type {Scene | null} */ scene = null;
  /** @type {number | null} Of the terrain that is shown. */ revision = null;
  /** @type {Problem | null} Why there is no connection. */ problem = null;

  /** @type {{[Type in keyof Events]: Set<(value: Events[Type]) => void>}} */
  #listeners = { scene: new Set(), commit: new Set(), error: new Set(), connection: new Set() };
  /** @type {Request[]} Those that have no reply yet, oldest first. */ #requests = [];
  /** @type {{resolve: () => void, reject: (problem: Problem) => void}[]} */ #awaitingSettled = [];
  /** @type {import("./message.js").BinaryMessage[]} */ #staged = [];
  /** @type {import("./lattice_join.js").Cases | undefined} */ #cases;
  /** @type {{done: Promise<number>, revision?: number}[]} This client's changes that can be undone. */ #changes = [];
  #connection;
  #ready = false; // Connected, with the subscription restored.
  #closed = false;
  #startsOver = false; // What is shown belongs to an earlier subscription.
  #lastId = 0;
  #answeredId = 0;
  #moreCommits = false;

  // What a new socket has to be told.
  /** @type {(Subscription & {params: Params}) | null} */ #subscription = null;
  /** @type {View | null} */ #view = null;
  /** @type {Record<string, any>[]} The changes to terrain that no world keeps. */ #ownLog = [];
  #clock = { time: 0, rate: 0, offset: [0, 0, 0], velocity: [0, 0, 0], since: 0 };

  /**
   * Starts to connect. Requests may be made at once.
   * @param {string | URL} url The daemon's, such as "http://127.0.0.1:8080".
   * @param {import("./connection.js").ConnectionOptions} [options]
   */
  constructor(url, options = {}) {
    this.#connection = new Connection(url, options, {
      opened: () => this.#restore(),
      received: (data) => this.#receive(data),
      lost: (problem, final) => this.#lose(problem, final),
    });
  }

  /**
   * Returns a function that removes the listener.
   * @template {keyof Events} Type
   * @param {Type} type
   * @param {(value: Events[Type]) => void} listener
   * @returns {() => void}
   */
  on(type, listener) {
    if (!Object.hasOwn(this.#listeners, type))
      throw new TypeError(`the events are ${Object.keys(this.#listeners).join(", ")}; not ${type}`);
    this.#listeners[type].add(listener);
    return () => void this.#listeners[type].delete(listener);
  }

  /** The stream's clock, in seconds. */
  get time() {
    return this.#clock.time + (this.#clock.rate * (performance.now() - this.#clock.since)) / 1000;
  }

  /** Where the zero of camera space is in the world now. */
  get offset() {
    const { offset, velocity, time } = this.#clock;
    return offset.map((part, axis) => part + velocity[axis] * (this.time - time));
  }

  /** Whether all that follows from the requests so far is shown. */
  get isSettled() {
    return this.#ready && !this.#requests.length && this.#answeredId === this.#lastId && !this.#moreCommits;
  }

  /** @returns {Promise<void>} Waits for that. */
  settled() {
    return new Promise((resolve, reject) => {
      this.#awaitingSettled.push({ resolve, reject });
      this.#advance();
    });
  }

  /**
   * Comes first. Another starts over.
   * @param {Subscription} subscription
   * @returns {Promise<Scene>}
   */
  subscribe(subscription) {
    this.#view = null;
    return this.#request({ type: "subscribe", kind: "terrain", encoding: "lattice", params: {}, ...subscription });
  }

  /**
   * @param {Params} params To merge; null restores a default.
   * @returns {Promise<Scene>}
   */
  set(params) {
    return this.#request({ type: "set", params });
  }

  /** @param {View} view In camera space. What is left out stays as it was. */
  view(view) {
    this.#view = { ...this.#view, ...view };
    if (this.#ready && this.#subscription) this.#send({ type: "view", ...view });
  }

  /** @param {{rate?: number, time?: number}} clock Rate 0 freezes, and `time` seeks. */
  clock(clock) {
    this.#request({ type: "clock", ...clock }).catch((problem) => this.#closed || this.#emit("error", problem));
  }

  /**
   * Changes the world, or the stream's own terrain, exactly once whatever happens to the connection.
   * @param {Brush | Brush[]} edits One change.
   * @param {{key?: string}} [options] A change with a key that has been used is not made again.
   * @returns {Promise<number>} Its revision, once it is stored.
   */
  edit(edits, { key = newKey() } = {}) {
    /** @type {{done: Promise<number>, revision?: number}} */
    const change = { done: this.#request({ type: "edit", edits: [edits].flat(), key }) };
    this.#changes.push(change);
    return change.done.then(
      (revision) => (change.revision = revision),
      (problem) => {
        this.#changes = this.#changes.filter((each) => each !== change);
        throw problem;
      },
    );
  }

  /** Whether undo() has a change to cancel. */
  get canUndo() {
    return this.#changes.length > 0;
  }

  /**
   * @param {number} [revision] The change to cancel. Left out, the latest in force that edit() has made.
   * @param {{key?: string}} [options]
   * @returns {Promise<number>} The revision that cancels it.
   */
  async undo(revision, { key = newKey() } = {}) {
    const changes = this.#changes;
    const index = revision === undefined ? changes.length - 1 : changes.findIndex((each) => each.revision === revision);
    const [change] = index < 0 ? [] : changes.splice(index, 1);
    revision ??= await change?.done;
    if (revision === undefined) throw new Problem({ detail: "this client has no change to undo", status: 409 });
    return this.#request({ type: "undo", revision, key }).catch((problem) => {
      if (change && problem.status === 429) changes.splice(index, 0, change);
      throw problem;
    });
  }

  /**
   * The highest ground of the subscribed terrain.
   * @param {number[][]} heights [x, z] for each, in the world.
   */
  heights(heights) {
    return this.#query({ heights });
  }

  /**
   * Where rays first meet the subscribed terrain.
   * @param {number[][]} rays [x, y, z, dx, dy, dz] for each, in the world.
   * @param {{max_distance?: number}} [options]
   */
  rays(rays, options) {
    return this.#query({ rays, ...options });
  }

  /**
   * The text of one of the shaders that `look` names.
   * @param {string} name
   */
  async shader(name) {
    return (await this.#connection.request(`static/${name}`)).text();
  }

  /** Calls that are still waiting fail. */
  close() {
    this.#connection.close();
    if (!this.#closed) this.#lose(new Problem({ detail: "the stream is closed" }), true);
  }

  /** @type {(query: object) => Promise<Hit[]>} */
  async #query(query) {
    if (this.#subscription?.kind !== "terrain") throw new Problem({ detail: "subscribe to terrain before a query" });
    // A ticket's subscription need not name its world.
    const params = { ...this.#subscription.params, world: this.scene?.params.world };
    const undone = new Set(this.#ownLog.map(({ revision }) => revision));
    const strokes = this.#ownLog.flatMap(({ edits, made }) => (edits && !undone.has(made) ? edits : []));
    if (strokes.length) Object.assign(params, { edits: [...(this.#subscription.params.edits ?? []), ...strokes] });
    return (await (await this.#connection.request("v1/query/terrain", { params, ...query })).json()).hits;
  }

  /** @type {<Type extends keyof Events>(type: Type, value: Events[Type]) => void} */
  #emit(type, value) {
    for (const listener of this.#listeners[type]) listener(value);
  }

  /** @param {object} message */
  #send(message) {
    this.#connection.send({ ...message, id: ++this.#lastId });
    return this.#lastId;
  }

  /** @type {(message: Record<string, any>) => Promise<any>} The caller may go on to change what the message holds. */
  #request(message) {
    return new Promise((resolve, reject) => {
      this.#requests.push({ message: JSON.parse(JSON.stringify(message)), id: 0, resolve, reject });
      this.#advance();
    });
  }

  /** Sends what has been waiting, and ends the waits that are over. */
  #advance() {
    if (this.#closed) {
      const problem = /** @type {Problem} */ (this.problem);
      for (const { reject } of [...this.#requests.splice(0), ...this.#awaitingSettled.splice(0)]) reject(problem);
    }
    for (const request of this.#ready ? this.#requests : []) request.id ||= this.#send(request.message);
    if (this.isSettled) for (const { resolve } of this.#awaitingSettled.splice(0)) resolve();
  }

  /** @type {(problem: Problem, final: boolean) => void} */
  #lose(problem, final) {
    [this.problem, this.#closed, this.#ready] = [problem, final, false];
    for (const request of this.#requests) request.id = 0;
    this.#advance();
    this.#emit("connection", problem);
  }

  #restore() {
    [this.#answeredId, this.#moreCommits] = [this.#lastId, false];
    if (this.#subscription) this.#send({ type: "subscribe", ...this.#subscription });
    else this.#resume();
  }

  #resume() {
    [this.problem, this.#ready] = [null, true];
    this.#advance();
    this.#emit("connection", null);
  }

  /** @param {string | ArrayBuffer} data */
  #receive(data) {
    if (typeof data !== "string") return this.#stage(data);
    const message = JSON.parse(data);
    if (message.type === "commit") this.#commit(message);
    else if (message.type === "clock") this.#clock = { ...message, since: performance.now() };
    else if (message.type === "edited") this.#edited(message);
    else if (message.type === "error") this.#fail(message.id, new Problem(message.problem));
    else if (message.type === "subscribed" || message.type === "updated") this.#accept(message);
    this.#advance();
  }

  /** @param {ArrayBuffer} data */
  #stage(data) {
    /** @param {string} key */
    const findHeld = (key) => this.#staged.filter(({ mesh }) => mesh?.key === key).pop()?.mesh ?? this.meshes.get(key);
    try {
      const binary = readMessage(data, this.#cases, findHeld);
      this.#connection.send({ type: "ack", sequence: binary.sequence });
      this.#staged.push(binary);
    } catch (problem) {
      this.#connection.close();
      this.#lose(/** @type {Problem} */ (problem), true);
    }
  }

  /**
   * Removes the requests of these types that the reply to `id` answers. The daemon may merge a run of them.
   * @type {(id: number, types: string[]) => Request[]}
   */
  #takeUpTo(id, types) {
    const taken = this.#requests.filter((each) => each.id > 0 && each.id <= id && types.includes(each.message.type));
    this.#requests = this.#requests.filter((each) => !taken.includes(each));
    return taken;
  }

  /** @param {Scene & {type: string, id: number, cases?: string[]}} reply */
  #accept({ type, id, cases, ...scene }) {
    for (const { message, resolve } of this.#takeUpTo(id, ["subscribe", "set"])) {
      const params = { ...(message.type === "set" && this.#subscription?.params), ...message.params };
      const given = Object.fromEntries(Object.entries(params).filter(([, value]) => value !== null));
      const subscription = { ...(message.type === "set" ? this.#subscription : message), params: given };
      const changesWorld = given.world !== this.#subscription?.params.world;
      const startsOver = message.type === "subscribe" || "edits" in message.params || "world" in message.params;
      if (changesWorld || (startsOver && !scene.params.world)) [this.#ownLog, this.#changes] = [[], []];
      this.#subscription = subscription;
      resolve(scene);
    }
    this.scene = scene;
    if (type === "subscribed") {
      [this.#staged, this.#startsOver, this.#cases] = [[], true, cases && readCases(cases)];
      if (this.#view) this.#send({ type: "view", ...this.#view });
    }
    if (!this.#ready) {
      this.#send({ type: "clock", time: this.time, rate: this.#clock.rate });
      for (const { type, edits, revision } of this.#ownLog) this.#send({ type, edits, revision });
      this.#resume();
    }
    this.#emit("scene", scene);
  }

  /** @type {(id: number | null) => Request | undefined} */
  #take(id) {
    const request = this.#requests.find((each) => each.id === id);
    this.#requests = this.#requests.filter((each) => each !== request);
    return request;
  }

  /** @param {{id: number, revision: number}} reply */
  #edited({ id, revision }) {
    const request = this.#take(id);
    const isNew = revision > (this.#ownLog.at(-1)?.made ?? 0);
    if (request && isNew && !this.scene?.params.world) this.#ownLog.push({ ...request.message, made: revision });
    request?.resolve(revision);
  }

  /** @type {(id: number | null, problem: Problem) => void} */
  #fail(id, problem) {
    [this.#answeredId, this.#moreCommits] = [Math.max(this.#answeredId, id ?? this.#lastId), false];
    // A message that the daemon could not read, such as one that is too long, has no id.
    const unread = id === null && [400, 413].includes(problem.status);
    const request = this.#requests.find((each) => (unread ? each.id > 0 : each.id === id));
    const passes = problem.status === 503 || (problem.status === 429 && !request);
    if (!this.#ready && !passes) {
      this.#subscription = this.scene = null;
      this.#resume();
    }
    if (!this.#ready) {
      this.#connection.interrupt();
    } else if (request?.message.key && passes) {
      // The change may or may not be stored, and its key makes it safe to send again.
      const retry = () => request.id === id && ((request.id = 0), this.#advance());
      return void setTimeout(retry, RETRY_MILLISECONDS);
    } else if (request) {
      return this.#take(request.id)?.reject(problem);
    }
    this.#emit("error", problem);
  }

  /** @param {{drop: number[][], answers: number | null, settled: boolean, time: number, revision?: number, notes?: string[]}} commit */
  #commit({ drop, answers, settled, time, revision, notes = [] }) {
    const staged = this.#staged.splice(0);
    const added = new Map(staged.flatMap(({ mesh }) => (mesh ? [[mesh.key, mesh]] : [])));
    const keys = new Set(this.#startsOver ? this.meshes.keys() : [...drop.map(String), ...added.keys()]);
    const removed = [...keys].flatMap((key) => this.meshes.get(key) ?? []);
    for (const key of keys) this.meshes.delete(key);
    for (const [key, mesh] of added) this.meshes.set(key, mesh);

    [this.#answeredId, this.#moreCommits] = [Math.max(this.#answeredId, answers ?? 0), !settled];
    [this.#startsOver, this.revision] = [false, revision ?? null];
    for (const { resolve } of this.#takeUpTo(answers ?? 0, ["clock"])) resolve(undefined);
    const picture = staged.filter((each) => each.picture).pop()?.picture;
    this.#emit("commit", { removed, added: [...added.values()], picture, time, revision, settled, notes });
  }
}
