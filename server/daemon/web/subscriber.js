// Keeps the daemon's stream in step with the page's scene and clock.
import { get, locate, token } from "./daemon.js";
import { Stream } from "./isoforge.js";
import { readClock } from "./model.js";
import { equal, givenPose, omit, POSE_PARAMS } from "./scene.js";

/**
 * @typedef {import("./daemon.js").Params} Params
 * @typedef {import("./isoforge.js").Problem} Problem
 * @typedef {import("./model.js").Clock} Clock
 * @typedef {{kind: string, as: string, window: number, view_distance?: number, lod?: boolean}} Options
 * @typedef {{options: Options, params: Params}} Subscription New options need a `subscribe`; new params, a `set`.
 * @typedef {object} Listener
 * @property {(info: import("./isoforge.js").Scene, subscribed: boolean) => void} accepted
 * @property {(commit: import("./isoforge.js").Commit) => void} commit
 * @property {() => void} changed Called after each of those, and when a problem comes or goes.
 */

const RETRY_MILLISECONDS = 1000;
const TRANSIENT_STATUSES = [429, 503];

/**
 * Moving the camera takes only a `view`. Having the daemon frame the scene takes a `set`.
 * @type {(sent: Subscription | null, wanted: Subscription | null) => boolean}
 */
function covers(sent, wanted) {
  if (!sent || !wanted) return sent === wanted;
  const ignored = givenPose(wanted.params) ? POSE_PARAMS : [];
  return equal(sent.options, wanted.options) && equal(omit(sent.params, ignored), omit(wanted.params, ignored));
}

export class Subscriber {
  // After a loss, a plain request finds out whether the token has changed, and asks for the new one.
  stream = new Stream(locate("/"), { token: () => get("/v1/info").then(token) });
  /** @type {Subscription | null} */ #wanted = null;
  /** @type {Subscription | null} */ #pending = null; // One request is under way at a time, which paces a slider.
  /** @type {Subscription | null} */ #active = null;
  /** @type {Subscription | null} */ #refused = null;
  /** @type {Problem | null} */ #problem = null;
  /** @type {(() => void)[]} */ #waiting = [];
  /** @type {Clock} */ #clock = { time: 0, rate: 0, since: 0 };
  /** @type {Clock | null} */ #sentClock = null;
  #sentTime = 0;
  #listener;

  /** @param {Listener} listener */
  constructor(listener) {
    this.#listener = listener;
    this.stream.on("commit", (commit) => {
      if (!this.#active) return; // It is of a kind that has been left.
      if (!this.#refused && !this.#pending) this.#problem = null;
      listener.commit(commit);
      listener.changed();
    });
    this.stream.on("error", (problem) => {
      if (this.#active && !this.#refused) this.#problem = problem;
      listener.changed();
    });
    this.stream.on("connection", (lost) => {
      // The daemon that has come back may take what was refused, or may have refused what was shown.
      if (!lost) this.#refused = this.#sentClock = this.#problem = null;
      if (!lost && !this.stream.scene) this.#active = null;
      listener.changed();
    });
  }

  /** Why the daemon is not showing what is wanted. */
  get problem() {
    return this.stream.problem ?? this.#problem;
  }

  /** Whether the daemon has accepted what is wanted. */
  get current() {
    return !this.#pending && covers(this.#active, this.#wanted);
  }

  /** Whether the daemon has also sent all that follows from that, or has refused it for good. */
  get settled() {
    const final = this.current || covers(this.#refused, this.#wanted);
    return final && !this.retrying && (!this.#active || this.stream.isSettled);
  }

  /** Whether the problem is one that may pass. */
  get retrying() {
    return this.stream.problem !== null || TRANSIENT_STATUSES.includes(this.#problem?.status ?? 0);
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
      if (this.#active) this.stream.clock({ rate: 0 }); // Should the new kind be refused, the old one must not play on.
      this.#pending = this.#active = this.#refused = this.#problem = null;
    }
    this.#wanted = subscription;
    this.#clock = clock;
    this.#synchronize();
  }

  #synchronize() {
    const wanted = this.#wanted;
    if (!this.stream.problem) {
      if (this.#pending) return;
      if (wanted && !covers(this.#refused, wanted) && (this.#refused || !this.current)) return void this.#send(wanted);
      if (this.#active && this.#sentClock !== this.#clock) {
        this.#sentClock = this.#clock;
        this.stream.clock({ rate: this.#clock.rate, ...(this.current && { time: readClock(this.#clock) }) });
      }
    }
    for (const resolve of this.#waiting.splice(0)) resolve();
  }

  /** @param {Subscription} subscription */
  async #send({ options, params }) {
    // Unless a `set` changes `time`, the daemon makes up for a new scrolling speed, which the scene has done already.
    // The `clock` that follows the reply gives the exact time.
    const now = readClock(this.#clock);
    const time = (this.#sentTime = now === this.#sentTime ? now + 1e-9 : now);
    const sent = (this.#pending = { options, params });
    const subscribes = !this.#active || !equal(options, this.#active.options);
    const cleared = Object.fromEntries(Object.keys(this.#active?.params ?? {}).map((name) => [name, null]));
    const reply = subscribes
      ? this.stream.subscribe({ ...options, textures: true, params: { ...params, time } })
      : this.stream.set({ ...cleared, ...params, time });
    const [info, problem] = await reply.then(
      (accepted) => [accepted, null],
      (refusal) => [null, refusal],
    );
    if (this.#pending !== sent) return;
    [this.#pending, this.#refused, this.#problem] = [null, problem && sent, problem];
    if (info) {
      [this.#active, this.#sentClock] = [sent, null];
      this.#listener.accepted(info, subscribes);
    } else if (this.retrying) {
      setTimeout(() => this.#refused === sent && !this.#pending && this.#send(sent), RETRY_MILLISECONDS);
    }
    this.#listener.changed();
  }
}
