// Loads a tileset with 3d-tiles-renderer, from a page of another origin, and draws it. Standard input has {url, token,
// width, height, footprint: [x, z], views: [{eye, target, png, errorTarget, bare}]}. Prints what each view showed.
//
// A magenta plane lies under the ground, so magenta shows wherever the ground has a gap. `bare` drops the skirts.
import { createReadStream, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { browser } from "./browser.js";

const IMPORTS = {
  three: "/three/build/three.module.js",
  "three/addons/": "/three/examples/jsm/",
  "3d-tiles-renderer": "/3d-tiles-renderer/build/index.js",
};

async function open({ url, token, width, height, footprint }) {
  const THREE = await import("three");
  const { GLTFLoader } = await import("three/addons/loaders/GLTFLoader.js");
  const { MeshoptDecoder } = await import("three/addons/libs/meshopt_decoder.module.js");
  const { TilesRenderer } = await import("3d-tiles-renderer");

  const tiles = new TilesRenderer(url);
  if (token) tiles.fetchOptions.headers = { Authorization: `Bearer ${token}` };
  tiles.manager.addHandler(/\.glb$/, new GLTFLoader(tiles.manager).setMeshoptDecoder(MeshoptDecoder));
  tiles.group.rotation.x = -Math.PI / 2;
  const failures = [];
  tiles.addEventListener("load-error", ({ error }) => failures.push(String(error)));

  const [x, z] = footprint;
  const floor = new THREE.PlaneGeometry(x - 2, z - 2).rotateX(-Math.PI / 2).translate(x / 2, 1, z / 2);
  const sun = new THREE.DirectionalLight(0xffffff, 3);
  sun.position.set(-1, 1, 0.6);
  const scene = new THREE.Scene().add(tiles.group, sun, new THREE.AmbientLight(0xffffff, 1));
  scene.add(new THREE.Mesh(floor, new THREE.MeshBasicMaterial({ color: 0xff00ff })));
  scene.background = new THREE.Color(0x9ec7ef);
  const camera = new THREE.PerspectiveCamera(50, width / height, 4, 2 * Math.max(x, z) + 1000);
  const renderer = new THREE.WebGLRenderer();
  renderer.setSize(width, height);
  tiles.setCamera(camera);
  tiles.setResolutionFromRenderer(camera, renderer);

  function dropSkirts({ geometry }) {
    if (!geometry) return;
    const [indices, { position }] = [geometry.index.array, geometry.attributes];
    for (let at = 0; at < indices.length; at += 3) {
      const corners = [...indices.subarray(at, at + 3)];
      const upright = ["getX", "getZ"].some((get) => new Set(corners.map((i) => position[get](i))).size === 1);
      if (upright) indices.fill(0, at, at + 3);
    }
    geometry.index.needsUpdate = true;
  }

  globalThis.draw = async ({ eye, target, errorTarget = 16, bare }) => {
    camera.position.set(...eye);
    camera.lookAt(...target);
    camera.updateMatrixWorld();
    scene.updateMatrixWorld();
    tiles.errorTarget = errorTarget;
    for (let idle = 0; idle < 4 && !failures.length;) {
      tiles.update();
      await new Promise(requestAnimationFrame);
      const { queued, downloading, parsing } = tiles.stats;
      idle = !tiles.root || queued || downloading || parsing || tiles.processNodeQueue.running ? 0 : idle + 1;
    }
    if (bare) tiles.group.traverse(dropSkirts);
    renderer.render(scene, camera);
    const [gl, pixels] = [renderer.getContext(), new Uint8Array(4 * width * height)];
    gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
    const colors = new Uint32Array(pixels.buffer);
    return {
      failures,
      gaps: colors.filter((color) => color === 0xffff00ff).length,
      sky: colors.filter((color) => color === 0xffefc79e).length / colors.length,
      errors: [...new Set([...tiles.visibleTiles].map((tile) => tile.geometricError))],
      tiles: tiles.visibleTiles.size,
      triangles: renderer.info.render.triangles,
      picture: renderer.domElement.toDataURL().split(",")[1],
    };
  };
}

const server = createServer(({ url }, reply) => {
  reply.setHeader("Content-Type", url === "/" ? "text/html" : "text/javascript");
  if (url === "/") return reply.end(`<script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>`);
  createReadStream(new URL(`node_modules${url}`, import.meta.url))
    .on("error", () => reply.writeHead(404).end())
    .pipe(reply);
});
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));

const { views, ...settings } = await json(process.stdin);
const page = await browser.newPage();
await page.goto(`http://127.0.0.1:${server.address().port}/`);
await page.evaluate(open, settings);
const results = [];
for (const view of views) {
  const { picture, ...result } = await page.evaluate((wanted) => globalThis.draw(wanted), view);
  if (view.png) writeFileSync(view.png, Buffer.from(picture, "base64"));
  results.push(result);
}
console.log(JSON.stringify(results));
await browser.close();
server.close();
