// The websocket, as docs/stream.md describes it. It keeps the daemon in step with the page's scene and clock.
import { get, locate, Problem, token } from "./daemon.js";
import { readClock } from "./model.js";
import { equal, givenPose, omit, POSE_PARAMS } from "./scene.js";

/**
 * @typedef {import("./daemon.js").Params} Params
 * @typedef {import("./model.js").Clock} Clock
 * @typedef {import("./vector.js").Vector} Vector
 * @typedef {{kind: string, as: string, window: number, view_distance?: number, lod?: boolean}} Options
 * @typedef {{options: Options, params: Params}} Subscription New options need a `subscribe`; new params, a `set`.
 * @typedef {object} SceneInfo What `subscribed` and `updated` say.
 * @property {Params} params
 * @property {{eye: Vector, target: Vector, up: Vector, fov: number}} camera
 * @property {Vector[] | null} bounds
 * @property {Vector[]} [window]
 * @property {number} duration
 * @property {boolean} moves
 * @property {boolean} vertex_animation
 * @property {string[]} notes
 * @property {import("./renderer.js").Look} look
 * @typedef {object} BinaryMessage
 * @property {number} payload
 * @property {string} key Its level and origin, as `drop` names them.
 * @property {Vector} origin
 * @property {boolean} colored
 * @property {number} vertices
 * @property {number} triangles
 * @property {Uint8Array<ArrayBuffer>} bytes What follows the header.
 * @typedef {object} Listener
 * @property {(info: SceneInfo, subscribed: boolean) => void} accepted
 * @property {(drop: string[], staged: BinaryMessage[], notes: string[], complete: boolean) => void} commit
 * @property {() => void} changed Called after each text message, and when the connection is lost.
 */

export const PAYLOAD = { plain: 0, vertices: 2, picture: 3 };
const HEADER_BYTES = 56;
const RETRY_MILLISECONDS = 1000;
const TRANSIENT_STATUSES = [429, 503];

/**
 * @param {DataView<ArrayBuffer>} header
 * @returns {BinaryMessage}
 */
function readBinary(header) {
  const origin = [24, 32, 40].map((offset) => Number(header.getBigInt64(offset, true)));
  return {
    payload: header.getUint8(5),
    key: [header.getUint8(6), ...origin].join(),
    origin,
    colored: (header.getUint8(7) & 1) === 1,
    vertices: header.getUint32(48, true),
    triangles: header.getUint32(52, true),
    bytes: new Uint8Array(header.buffer, HEADER_BYTES),
  };
}

/**
 * Moving the camera takes only a `view`. Having the daemon frame the scene takes a `set`.
 * @type {(sent: Subscription | null, wanted: Subscription | null) => boolean}
 */
function covers(sent, wanted) {
  if (!sent || !wanted) return sent === wanted;
  const ignored = givenPose(wanted.params) ? POSE_PARAMS : [];
  return equal(sent.options, wanted.options) && equal(omit(sent.params, ignored), omit(wanted.params, ignored));
}

export class Stream {
  /** @type {WebSocket | null} Null unless it is open. */ #socket = null;
  /** @type {Subscription | null} */ #wanted = null;
  /** @type {Subscription | null} */ #pending = null; // One request is under way at a time, which paces a slider.
  /** @type {Subscription | null} */ #active = null;
  /** @type {Subscription | null} */ #refused = null;
  /** @type {Problem | null} Why the daemon is not showing what is wanted. */ problem = null;
  /** @type {BinaryMessage[]} */ #staged = [];
  /** @type {(() => void)[]} */ #waiting = [];
  /** @type {Clock} */ #clock = { time: 0, rate: 0, since: 0 };
  /** @type {Clock | null} */ #sentClock = null;
  #sentTime = 0;
  #lastId = 0;
  #pendingId = 0;
  #answeredId = 0; // The latest that a commit or an error has answered.
  #moreCommits = false;
  #listener;

  /** @param {Listener} listener */
  constructor(listener) {
    this.#listener = listener;
    this.#connect();
  }

  /** Whether the daemon has accepted what is wanted. */
  get current() {
    return !this.#pending && covers(this.#active, this.#wanted);
  }

  /** Whether the daemon has also sent all that follows from that, or has refused it for good. */
  get settled() {
    const final = this.current || covers(this.#refused, this.#wanted);
    return final && !this.retrying && this.#answeredId === this.#lastId && !this.#moreCommits;
  }

  /** Whether the problem is one that may pass. */
  get retrying() {
    return TRANSIENT_STATUSES.includes(this.problem?.status ?? 0);
  }

  /** @type {(signal: AbortSignal) => Promise<void>} Waits until what is wanted is accepted or refused. */
  answered(signal) {
    return new Promise((resolve, reject) => {
      signal.addEventListener("abort", reject);
      this.#waiting.push(resolve);
      this.#synchronize();
    });
  }

  /** @type {(subscription: Subscription | null, clock: Clock) => void} */
  want(subscription, clock) {
    if (subscription?.options.kind !== this.#wanted?.options.kind) {
      this.request({ type: "clock", rate: 0 }); // Should the new kind be refused, the old one must not play on unseen.
      this.#pending = this.#active = this.#refused = null;
      if (this.#socket) this.problem = null;
      [this.#answeredId, this.#moreCommits] = [this.#lastId, false];
    }
    this.#wanted = subscription;
    this.#clock = clock;
    this.#synchronize();
  }

  /** @param {object} message Dropped unless there is a subscription for it to apply to. */
  request(message) {
    if (this.#active) this.#send({ ...message, id: ++this.#lastId });
  }

  /** @param {object} message */
  #send(message) {
    this.#socket?.send(JSON.stringify(message));
  }

  #synchronize() {
    const wanted = this.#wanted;
    if (this.#pending) return;
    if (wanted && this.#socket && !covers(this.#refused, wanted) && (this.#refused || !this.current))
      return this.#sendSubscription(wanted);
    if (this.#active && this.#sentClock !== this.#clock) {
      this.#sentClock = this.#clock;
      this.request({ type: "clock", rate: this.#clock.rate, ...(this.current && { time: readClock(this.#clock) }) });
    }
    for (const resolve of this.#waiting.splice(0)) resolve();
  }

  /** @param {Subscription} subscription */
  #sendSubscription(subscription) {
    const { options, params } = subscription;
    // Unless a `set` changes `time`, the daemon makes up for a new scrolling speed, which the scene has done already.
    // The `clock` that follows the reply gives the exact time.
    const now = readClock(this.#clock);
    const time = (this.#sentTime = now === this.#sentTime ? now + 1e-9 : now);
    const id = (this.#pendingId = ++this.#lastId);
    this.#pending = subscription;
    if (this.#active && equal(options, this.#active.options)) {
      const cleared = Object.fromEntries(Object.keys(this.#active.params).map((name) => [name, null]));
      this.#send({ type: "set", id, params: { ...cleared, ...params, time } });
    } else {
      this.#send({ type: "subscribe", id, ...options, params: { ...params, time } });
    }
  }

  #connect() {
    const url = locate("/v1/stream");
    url.protocol = url.protocol.replace("http", "ws");
    const bearer = encodeURIComponent(token() ?? "")
      .replace(/\(/g, "%28")
      .replace(/\)/g, "%29");
    const socket = new WebSocket(url, ["isoforge.v1", ...(bearer ? [`bearer.${bearer}`] : [])]);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      this.#socket = socket;
      if (!this.#wanted) this.problem = null;
      this.#listener.changed();
    };
    socket.onmessage = ({ data }) => (typeof data === "string" ? this.#receive(JSON.parse(data)) : this.#stage(data));
    socket.onclose = () => {
      this.#socket = this.#pending = this.#active = this.#refused = null;
      [this.#answeredId, this.#moreCommits] = [this.#lastId, false];
      this.problem = new Problem({ detail: "The stream is interrupted", status: 503 });
      this.#listener.changed();
      // A refused websocket gives no reason, so a plain request finds out whether the token has changed.
      const reconnect = () => this.#connect();
      setTimeout(() => get("/v1/info").then(reconnect, reconnect), RETRY_MILLISECONDS);
    };
  }

  /** @param {ArrayBuffer} data */
  #stage(data) {
    const header = new DataView(data);
    this.#send({ type: "ack", sequence: header.getUint32(8, true) });
    this.#staged.push(readBinary(header));
  }

  /** @param {any} message */
  #receive(message) {
    const isReply = this.#pending !== null && message.id === this.#pendingId;
    if (message.type === "commit") {
      this.#commit(message);
    } else if (message.type === "error" && (isReply || this.#active)) {
      this.#fail(message, isReply);
    } else if (isReply) {
      if (message.type === "subscribed") this.#staged = [];
      this.#active = this.#pending;
      this.#pending = this.#refused = this.#sentClock = this.problem = null;
      this.#listener.accepted(message, message.type === "subscribed");
    } else {
      return;
    }
    this.#listener.changed();
  }

  /** @param {{drop: number[][], answers: number | null, settled: boolean, notes?: string[]}} commit */
  #commit({ drop, answers, settled, notes }) {
    const staged = this.#staged.splice(0);
    if (!this.#active) return; // It is of a kind that has been left.
    [this.#answeredId, this.#moreCommits] = [Math.max(this.#answeredId, answers ?? 0), !settled];
    if (!this.#refused && !this.#pending) this.problem = null;
    this.#listener.commit(drop.map(String), staged, notes ?? [], settled);
  }

  /** @type {(error: {id: number | null, problem: {detail: string}}, isReply: boolean) => void} */
  #fail({ id, problem }, isReply) {
    [this.#answeredId, this.#moreCommits] = [Math.max(this.#answeredId, id ?? this.#lastId), false];
    // An error with no id is about a message that the daemon could not read, such as one that is too long.
    const refuses = isReply || (id === null && this.#pending !== null);
    if (refuses || !this.#refused) this.problem = new Problem(problem);
    if (!refuses) return;
    const refused = (this.#refused = this.#pending);
    this.#pending = null;
    const retry = () => refused && this.#refused === refused && !this.#pending && this.#sendSubscription(refused);
    if (this.retrying) setTimeout(retry, RETRY_MILLISECONDS);
  }
}
