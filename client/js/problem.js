/** What the daemon or the client refuses, and why. */
export class Problem extends Error {
  /** @param {{detail: string, param?: string, status?: number}} problem */
  constructor({ detail, param, status }) {
    super(detail);
    this.name = "Problem";
    /** As in HTTP, or 0 if there is none. */
    this.status = status ?? 0;
    /** The parameter at fault, or a path inside it. Else empty. */
    this.param = param ?? "";
  }

  /** @param {Response} reply One that is not `ok`. */
  static async of(reply) {
    return new Problem(await reply.json().catch(() => ({ detail: `HTTP ${reply.status}`, status: reply.status })));
  }
}
