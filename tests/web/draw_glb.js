// Draws GLBs as a plain three.js viewer would. Standard input lists {glb, png, width, height, eye, target, fov, sun}, of
// which the first two are paths.
import { readFileSync, writeFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { browser } from "./browser.js";

const ORIGIN = "http://127.0.0.1"; // The browser sends nothing there: every request is answered below.
const IMPORTS = { three: "/build/three.module.js", "three/addons/": "/examples/jsm/" };

async function draw({ width, height, eye, target, fov, sun }) {
  const THREE = await import("three");
  const { GLTFLoader } = await import("three/addons/loaders/GLTFLoader.js");
  const { MeshoptDecoder } = await import("three/addons/libs/meshopt_decoder.module.js");
  const { scene } = await new GLTFLoader().setMeshoptDecoder(MeshoptDecoder).loadAsync("/model.glb");

  const sunlight = new THREE.DirectionalLight(0xffffff, 4);
  sunlight.position.set(...sun);
  scene.add(sunlight, new THREE.AmbientLight(0xffffff, 1.2));
  const distance = new THREE.Vector3(...eye).distanceTo(new THREE.Vector3(...target));
  const camera = new THREE.PerspectiveCamera(fov, width / height, distance / 100, distance * 10);
  camera.position.set(...eye);
  camera.lookAt(...target);

  window.renderer ??= new THREE.WebGLRenderer({ alpha: true });
  window.renderer.setSize(width, height);
  window.renderer.render(scene, camera);
  return window.renderer.domElement.toDataURL().split(",")[1];
}

let glb;
const page = await browser.newPage();
await page.route("**/*", (route) => {
  const { pathname } = new URL(route.request().url());
  const body = `<script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>`;
  if (pathname === "/") return route.fulfill({ contentType: "text/html", body });
  if (pathname === "/model.glb") return route.fulfill({ body: glb });
  return route.fulfill({ path: fileURLToPath(new URL(`node_modules/three${pathname}`, import.meta.url)) });
});
await page.goto(ORIGIN);
for (const shot of await json(process.stdin)) {
  glb = readFileSync(shot.glb);
  writeFileSync(shot.png, Buffer.from(await page.evaluate(draw, shot), "base64"));
}
await browser.close();
