// Runs in the page before its own code, and lets a test see what is shown without trusting that code.

export function instrument() {
  let now = 0;
  performance.now = () => now;

  const { getContext } = HTMLCanvasElement.prototype;
  HTMLCanvasElement.prototype.getContext = function (type) {
    return getContext.call(this, type, { preserveDrawingBuffer: true });
  };

  // A second reader of the stream, which follows the rule in docs/stream.md. It leaves lattices to the client's
  // decoder, which has tests of its own.
  const shown = new Map();
  let staged = [];
  let cases = [];
  function receive({ data }) {
    if (typeof data !== "string") return staged.push(data);
    const message = JSON.parse(data);
    if (message.type === "subscribed") shown.clear();
    cases = message.cases ?? cases;
    if (message.type === "commit") {
      for (const key of message.drop) shown.delete(String(key));
      for (const buffer of staged) {
        const [payload, level] = new Uint8Array(buffer, 5, 2);
        if (payload === 3) continue;
        const key = [level, ...new BigInt64Array(buffer.slice(24, 48))].join();
        if (payload === 1) {
          shown.set(key, buffer);
          continue;
        }
        const [vertices, triangles] = new Uint32Array(buffer, 48, 2);
        const indices = payload ? shown.get(key).indices : new Uint32Array(buffer, 56 + 24 * vertices, 3 * triangles);
        shown.set(key, { positions: new Float32Array(buffer, 56, 3 * vertices), indices });
      }
    }
    if (message.type === "subscribed" || message.type === "commit") staged = [];
  }

  let socket = null;
  let held = null;
  globalThis.WebSocket = class extends WebSocket {
    constructor(...options) {
      super(...options);
      this.addEventListener("message", receive);
      socket = this;
    }
    send(data) {
      if (held) held.push(data);
      else super.send(data);
    }
  };

  const nextFrame = () => new Promise((resolve) => requestAnimationFrame(() => resolve()));
  globalThis.instruments = {
    nextFrame,
    elapse(seconds) {
      now += 1000 * seconds;
      return nextFrame();
    },
    /** To the page, this is what a restart of the daemon is. */
    disconnect() {
      socket.close();
      return new Promise((resolve) => socket.addEventListener("close", () => resolve()));
    },
    /** The daemon gets nothing until release(), as if it were too busy to answer. */
    hold: () => void (held = []),
    release() {
      const messages = held;
      held = null;
      for (const data of messages) socket.send(data);
    },
    async shrink(source) {
      const image = await createImageBitmap(source);
      const context = new OffscreenCanvas(48, 32).getContext("2d");
      const width = 1.5 * image.height;
      context.imageSmoothingQuality = "high";
      context.drawImage(image, (image.width - width) / 2, 0, width, image.height, 0, 0, 48, 32);
      return [...context.getImageData(0, 0, 48, 32).data];
    },
    async measureStream() {
      const { readCases, readMessage } = await import("/static/isoforge.js");
      const total = { triangles: 0, area: 0 };
      for (const mesh of shown.values()) {
        const { positions, indices } = mesh.positions ? mesh : readMessage(mesh, readCases(cases)).mesh;
        const corner = (index) => positions.subarray(3 * indices[index], 3 * indices[index] + 3);
        for (let i = 0; i < indices.length; i += 3) {
          const [u, v] = [1, 2].map((other) => [...corner(i + other)].map((part, axis) => part - corner(i)[axis]));
          const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
          total.area += Math.sqrt(Math.max(dot(u, u) * dot(v, v) - dot(u, v) ** 2, 0)) / 2;
          total.triangles++;
        }
      }
      return total;
    },
  };
}
