// isoforge's client, for browsers and Node. docs/javascript.md is its manual.
export { readCases } from "./lattice_join.js";
export { readMessage } from "./message.js";
export { Problem } from "./problem.js";
export { Stream } from "./stream.js";

/** @typedef {import("./connection.js").ConnectionOptions} ConnectionOptions */
/** @typedef {import("./message.js").Mesh} Mesh */
/** @typedef {import("./stream.js").Brush} Brush */
/** @typedef {import("./stream.js").Commit} Commit */
/** @typedef {import("./stream.js").Hit} Hit */
/** @typedef {import("./stream.js").Look} Look */
/** @typedef {import("./stream.js").Scene} Scene */
/** @typedef {import("./stream.js").Subscription} Subscription */
/** @typedef {import("./stream.js").View} View */
