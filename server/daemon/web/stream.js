// The websocket, as docs/stream.md describes it. It keeps the daemon in step with what the page wants.
import { get, locate, Problem, token } from "./daemon.js";

/**
 * @typedef {import("./daemon.js").Params} Params
 * @typedef {import("./vector.js").Vector} Vector
 * @typedef {{kind: string, as: string, window: number, view_distance?: number, lod?: boolean}} Shape
 * @typedef {{shape: Shape, params: Params}} Subscription A new shape needs a `subscribe`; new params, a `set`.
 * @typedef {object} Scene What `subscribed` and `updated` say.
 * @property {Params} params
 * @property {{eye: Vector, target: Vector, up: Vector, fov: number}} camera
 * @property {Vector[] | null} bounds
 * @property {Vector[]} [window]
 * @property {number} duration
 * @property {import("./painter.js").Look} look
 * @typedef {object} Binary A binary message.
 * @property {number} payload
 * @property {string} key Its level and origin, as `drop` names them.
 * @property {Vector} origin
 * @property {boolean} colored
 * @property {number} vertices
 * @property {number} triangles
 * @property {Uint8Array<ArrayBuffer>} bytes What follows the header.
 * @typedef {object} Listener
 * @property {(scene: Scene, fresh: boolean) => void} scene
 * @property {(drop: string[], staged: Binary[]) => void} commit
 * @property {(problem: Problem) => void} problem
 */

export const PAYLOAD = { plain: 0, vertices: 2, picture: 3 };
const HEADER_BYTES = 56;
const RETRY_MILLISECONDS = 1000;

/** @type {(a: unknown, b: unknown) => boolean} */
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/**
 * @param {DataView<ArrayBuffer>} header
 * @returns {Binary}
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

export class Stream {
  /** @type {WebSocket | null} */ #socket = null;
  /** @type {Subscription | null} */ #wanted = null;
  /** @type {Subscription | null} */ #asked = null; // One request is under way at a time, which paces a dragged slider.
  /** @type {Subscription | null} */ #inForce = null;
  /** @type {Binary[]} */ #staged = [];
  #clock = { time: 0, rate: 0, offset: [0, 0, 0], velocity: [0, 0, 0], heard: 0 };
  #rate = 1;
  #id = 0; // Of the latest request.
  #askedId = 0;
  #heardId = 0; // The latest that a commit or an error has answered.
  #owed = false; // More commits are to come for it.
  #listener;

  /** @param {Listener} listener */
  constructor(listener) {
    this.#listener = listener;
    this.#connect();
  }

  get #elapsed() {
    return (this.#clock.rate * (performance.now() - this.#clock.heard)) / 1000;
  }

  get time() {
    return this.#clock.time + this.#elapsed;
  }

  /** Whether the daemon has sent all that it owes, for every request so far. */
  get settled() {
    return this.#heardId === this.#id && !this.#owed;
  }

  /** Where the zero of the camera's space is in the world. */
  get offset() {
    const elapsed = this.#elapsed;
    return this.#clock.offset.map((part, axis) => part + this.#clock.velocity[axis] * elapsed);
  }

  /** @param {Subscription} subscription */
  want(subscription) {
    if (subscription.shape.kind !== this.#wanted?.shape.kind) {
      // Should the new kind be refused, the old one must not play on unseen.
      this.tell({ type: "clock", rate: 0 });
      this.#asked = this.#inForce = null;
    }
    this.#wanted = subscription;
    this.#ask();
  }

  /** @type {(rate: number, time: number) => void} */
  setClock(rate, time) {
    this.#clock = { ...this.#clock, offset: this.offset, rate, time, heard: performance.now() };
    this.#rate = rate;
    this.tell({ type: "clock", rate, time });
  }

  /** @param {object} message Dropped unless there is a subscription for it to apply to. */
  tell(message) {
    if (this.#inForce) this.#request(message);
  }

  /** @param {object} message */
  #request(message) {
    this.#send({ ...message, id: ++this.#id });
  }

  /** @param {object} message */
  #send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  #ask() {
    const [wanted, inForce] = [this.#wanted, this.#inForce];
    if (!wanted || this.#asked || this.#socket?.readyState !== WebSocket.OPEN) return;
    this.#asked = wanted;
    if (inForce && same(wanted.shape, inForce.shape)) {
      const cleared = Object.fromEntries(Object.keys(inForce.params).map((name) => [name, null]));
      this.#request({ type: "set", params: { ...cleared, ...wanted.params } });
    } else {
      this.#request({ type: "subscribe", ...wanted.shape, params: { ...wanted.params, time: this.time } });
    }
    this.#askedId = this.#id;
  }

  /** @param {boolean} accepted */
  #answered(accepted) {
    const asked = this.#asked;
    if (accepted) this.#inForce = asked;
    this.#asked = null;
    if (!same(asked, this.#wanted)) this.#ask();
  }

  #connect() {
    const url = locate("/v1/stream");
    url.protocol = url.protocol.replace("http", "ws");
    const bearer = encodeURIComponent(token() ?? "")
      .replace(/\(/g, "%28")
      .replace(/\)/g, "%29");
    const socket = (this.#socket = new WebSocket(url, ["isoforge.v1", ...(bearer ? [`bearer.${bearer}`] : [])]));
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.#ask();
    socket.onmessage = ({ data }) => (typeof data === "string" ? this.#hear(JSON.parse(data)) : this.#stage(data));
    socket.onclose = () => {
      this.#asked = this.#inForce = null;
      [this.#heardId, this.#owed] = [this.#id, false];
      this.#listener.problem(new Problem({ detail: "The stream is interrupted. Reconnecting…" }));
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
  #hear(message) {
    const answers = this.#asked && message.id === this.#askedId;
    if (!answers && !this.#inForce) return; // It is about a kind that has been left.
    if (message.type === "subscribed") {
      this.#staged = [];
      if (this.#rate !== 1) this.#request({ type: "clock", rate: this.#rate, time: this.time });
    }
    if (message.type === "subscribed" || message.type === "updated") {
      this.#answered(true);
      this.#listener.scene(message, message.type === "subscribed");
    } else if (message.type === "clock") {
      this.#clock = { ...message, heard: performance.now() };
    } else if (message.type === "commit") {
      [this.#heardId, this.#owed] = [Math.max(this.#heardId, message.answers), !message.settled];
      this.#listener.commit(message.drop.map(String), this.#staged.splice(0));
    } else if (message.type === "error") {
      [this.#heardId, this.#owed] = [Math.max(this.#heardId, message.id ?? this.#id), false];
      if (answers) this.#answered(false);
      this.#listener.problem(new Problem(message.problem));
    }
  }
}
