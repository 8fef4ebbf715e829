// What an export of a scene asks the daemon for. Download, Run as job and the curl command all follow one plan.
import { locate, token } from "./daemon.js";
import { animationParams, catchUpWindow, givenPose, momentParams, omit, roundPose, scrolls, valueOf } from "./scene.js";

/**
 * @typedef {import("./daemon.js").Kind} Kind
 * @typedef {import("./daemon.js").Format} Format
 * @typedef {import("./scene.js").Scene} Scene
 * @typedef {import("./scene.js").Pose} Pose
 * @typedef {object} Shown What is on the screen.
 * @property {number} time
 * @property {import("./isoforge.js").Scene | null} info
 * @property {Pose | null} pose Before any orbit.
 * @property {Pose & {fov: number}} camera
 * @property {number} [revision]
 * @property {number} [viewDistance]
 * @typedef {object} Animation
 * @property {number} frames
 * @property {boolean} whole Else it starts at the present moment: it has no end, or the user has set `frames`.
 * @typedef {object} Plan
 * @property {string} kind
 * @property {string} format
 * @property {import("./daemon.js").Params} params
 * @property {Animation | null} animation What there is to choose; null for a still scene.
 * @property {string} span "moment" or "animation".
 * @property {boolean} usesClock The result depends on the present time.
 * @property {number} files One for each frame, unless one holds them all.
 * @property {boolean} zipped Several files, or a folder, come from a job, as a zip.
 * @property {string} name Of the file or the zip.
 */

const ENDLESS_SECONDS = 2;
const LONGEST_ARGUMENT = 100_000; // Linux allows 128 KiB.

/** @type {(seconds: number, fps: number) => number} As the daemon counts: the last is the first at or past the end. */
export const countFrames = (seconds, fps) => Math.ceil(seconds * fps - 1e-6) + 1;

/** @param {Kind} kind */
const pictureParams = ({ schema }) =>
  Object.keys(schema.properties).filter((name) => schema.properties[name]["x-pictures-only"]);

/**
 * @param {Kind} kind
 * @param {Scene} chosen
 * @param {Format} format
 * @param {Shown} shown
 * @returns {Plan}
 */
export function planExport(kind, chosen, format, { time, info, pose, camera, revision, viewDistance }) {
  const motion = format.picture ? info?.camera_motion : null;
  const horizon = format.picture && viewDistance && { view_distance: viewDistance };
  const scene = horizon || motion ? chosen : catchUpWindow(kind, chosen);
  const [given, fps] = [scene.params.frames, valueOf(kind, scene.params, "fps")];
  const duration = motion?.end || info?.duration;
  const turn = !duration && motion?.orbit ? Math.max(Math.round((360 / Math.abs(motion.orbit)) * fps), 1) : undefined;
  const frames = given ?? turn ?? countFrames(duration || ENDLESS_SECONDS, fps);
  const moves = Boolean(info?.moves || motion?.orbit || motion?.end) || scrolls(kind, scene.params);
  const animation = moves && !format.folder ? { frames, whole: Boolean(duration) && given === undefined } : null;
  const isWholeMorph = Boolean(animation?.whole) && "key_meshes" in kind.schema.properties;
  const holdsFrames = format.animated && (format.picture || Boolean(info?.vertex_animation) || isWholeMorph);
  const usual = animation?.whole || holdsFrames || given !== undefined ? "animation" : "moment";
  const span = animation ? scene.span || usual : "moment";

  let params = animationParams(kind, scene);
  if (span === "moment") {
    // Without `frames`, a job or an animated format would hold the whole animation.
    const timed = (moves || !info) && !scrolls(kind, scene.params);
    params = {
      ...momentParams(kind, scene, time),
      ...(timed && { time }),
      ...((timed || holdsFrames) && { frames: 1 }),
    };
  } else if (!animation?.whole) {
    params = { ...params, time, frames };
  }
  // Left to itself, the daemon would frame a picture for its own shape and moment, and not as the view does.
  params = format.picture ? { ...params, ...(givenPose(params) ?? pose) } : omit(params, pictureParams(kind));
  if (motion && span === "moment")
    params = { ...omit(params, ["orbit", "camera_path"]), ...roundPose(camera), fov: camera.fov };
  params = { ...params, ...horizon };
  // Others may be digging, so an export names the revision that is on the screen.
  if (revision !== undefined) params = { ...params, revision: params.revision ?? revision };

  const files = span === "animation" && !holdsFrames ? frames : 1;
  const zipped = files > 1 || format.folder;
  const usesClock = moves && (span === "moment" || !animation?.whole);
  const name = `${kind.name}.${zipped ? "zip" : format.name}`;
  return { kind: kind.name, format: format.name, params, animation, span, usesClock, files, zipped, name };
}

/** @param {Plan} plan */
export const jobRequest = ({ kind, params, format }) => ({ kind, params, formats: [format] });

/**
 * The shell command that fetches the same file. It names the token's variable, never the token.
 * @param {Plan} plan
 */
export function curlCommand(plan) {
  const quote = (/** @type {string} */ text) => `'${text.replaceAll("'", "'\\''")}'`;
  const curl = `curl --fail-with-body${token() ? ' -H "Authorization: Bearer $ISOFORGE_TOKEN"' : ""}`;
  /** @type {(options: string, path: string, body: object) => string} */
  const post = (options, path, body) => {
    const [command, json] = [`${curl} ${options} ${quote(locate(path).href)}`, JSON.stringify(body)];
    if (json === "{}") return command;
    return json.length < LONGEST_ARGUMENT
      ? `${command} -d ${quote(json)}`
      : `printf %s ${quote(json)} | ${command} -d @-`;
  };
  if (!plan.zipped) return post(`-o ${plan.name}`, `/v1/run/${plan.name}`, plan.params);
  const submit = post("-H 'Prefer: wait=3600'", "/v1/jobs", jobRequest(plan));
  const readId = `python3 -c 'import json, sys; print(json.load(sys.stdin)["id"])'`;
  return `id=$(${submit} | ${readId}) && ${curl} -o ${plan.name} ${quote(locate("/v1/jobs/").href)}"$id"/files.zip`;
}
