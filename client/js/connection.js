// The way to a daemon: its requests, and a websocket that is opened again whenever it is lost.
import { Problem } from "./problem.js";

/**
 * @typedef {object} ConnectionOptions
 * @property {string | (() => string | null | Promise<string | null>)} [token] The daemon's token, or a ticket's. A
 *   function is asked before each attempt to connect, so it can bring a new one.
 * @property {any} [WebSocket] The class to use where there is no global one, such as that of the package `ws`.
 */

/**
 * @typedef {object} SocketListener
 * @property {() => void} opened
 * @property {(data: string | ArrayBuffer) => void} received
 * @property {(problem: Problem, final: boolean) => void} lost
 */

const [FIRST_WAIT, LONGEST_WAIT] = [250, 4000]; // Milliseconds.
const POLICY_VIOLATION = 1008;

export class Connection {
  /** @type {WebSocket | null} */ #socket = null;
  /** @type {ReturnType<typeof setTimeout> | undefined} */ #timer;
  #token = "";
  #wait = FIRST_WAIT;
  #hasOpened = false;
  #closed = false;
  #base;
  #options;
  #listener;

  /**
   * @param {string | URL} url
   * @param {ConnectionOptions} options
   * @param {SocketListener} listener
   */
  constructor(url, options, listener) {
    this.#base = new URL(url, globalThis.location?.href);
    if (!/^https?:$/.test(this.#base.protocol))
      throw new TypeError(`a daemon's URL starts with http: or https:, unlike ${url}`);
    this.#base.pathname = this.#base.pathname.replace(/\/?$/, "/");
    this.#options = { ...options, WebSocket: options.WebSocket ?? globalThis.WebSocket };
    if (!this.#options.WebSocket)
      throw new TypeError("there is no global WebSocket: give the option WebSocket, as from the package ws");
    this.#listener = listener;
    this.#connect();
  }

  /**
   * Throws a Problem unless the request succeeds.
   * @param {string} path
   * @param {object} [json] To post.
   */
  async request(path, json) {
    const isPublic = path.startsWith("static/");
    const headers = this.#token && !isPublic ? { Authorization: `Bearer ${this.#token}` } : undefined;
    const options = json ? { method: "POST", body: JSON.stringify(json), headers } : { headers };
    const reply = await fetch(new URL(path, this.#base), options).catch(() => {
      const detail = `${this.#base} does not answer${globalThis.origin ? ", or does not allow this page's origin" : ""}`;
      throw new Problem({ detail, status: 503 });
    });
    if (!reply.ok) throw await Problem.of(reply);
    return reply;
  }

  /** @param {object} message Dropped while the socket is not open. */
  send(message) {
    if (this.#socket?.readyState === 1) this.#socket.send(JSON.stringify(message));
  }

  /** Drops the socket, so that another is opened after a wait. */
  interrupt() {
    this.#socket?.close();
  }

  close() {
    this.#closed = true;
    clearTimeout(this.#timer);
    this.#socket?.close();
  }

  async #connect() {
    const { token, WebSocket } = this.#options;
    try {
      this.#token = (typeof token === "function" ? await token() : token) ?? "";
    } catch (failure) {
      return this.#lose(new Problem({ detail: `there is no token: ${Object(failure).message}`, status: 503 }));
    }
    if (this.#closed) return;
    const bearer = encodeURIComponent(this.#token).replace(/\(/g, "%28").replace(/\)/g, "%29");
    const url = new URL("v1/stream", this.#base).href.replace("http", "ws");
    /** @type {WebSocket} */
    const socket = (this.#socket = new WebSocket(url, ["isoforge.v1", ...(bearer ? [`bearer.${bearer}`] : [])]));
    socket.binaryType = "arraybuffer";
    socket.onerror = () => {}; // `ws` throws an error that has no handler. The close follows.
    socket.onmessage = ({ data }) => this.#closed || this.#listener.received(data);
    socket.onclose = async () => this.#lose(await this.#explainRefusal());
    socket.onopen = () => {
      [this.#hasOpened, this.#wait] = [true, FIRST_WAIT];
      socket.onclose = ({ code, reason }) =>
        this.#lose(
          code === POLICY_VIOLATION
            ? new Problem({ detail: reason || "the ticket has ended", status: 401 })
            : new Problem({ detail: "The stream is interrupted", status: 503 }),
        );
      this.#listener.opened();
    };
  }

  /** A refused websocket gives no reason, so a plain request asks for it. */
  async #explainRefusal() {
    const problem = this.#closed ? null : await this.request("v1/stream").catch((failure) => failure);
    const explains = problem instanceof Problem && [401, 403, 404, 429, 503].includes(problem.status);
    return explains ? problem : new Problem({ detail: `${this.#base} refuses the websocket`, status: 503 });
  }

  /** @param {Problem} problem */
  #lose(problem) {
    if (this.#closed) return;
    const hopeless = !this.#hasOpened || problem.status === 401 || problem.status === 403;
    this.#closed = hopeless && typeof this.#options.token !== "function";
    // The random part keeps a crowd of players from coming back all at once.
    if (!this.#closed) this.#timer = setTimeout(() => this.#connect(), this.#wait * (1 + Math.random()));
    this.#wait = Math.min(2 * this.#wait, LONGEST_WAIT);
    this.#listener.lost(problem, this.#closed);
  }
}
