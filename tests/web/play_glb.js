// Has three.js play the GLB on standard input, and prints what it shows at each of the times in a JSON list: positions and
// indices, in base64.
import { buffer } from "node:stream/consumers";
import { AnimationMixer, LoopOnce, Vector3 } from "three";
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const file = new Uint8Array(await buffer(process.stdin));
const { scene, animations } = await new GLTFLoader().setMeshoptDecoder(MeshoptDecoder).parseAsync(file.buffer, "");
const mixer = new AnimationMixer(scene);
const action = mixer.clipAction(animations[0]).setLoop(LoopOnce, 1);
action.clampWhenFinished = true;

const base64 = (array) => Buffer.from(array.buffer).toString("base64");

function frameAt(time) {
  action.reset().play();
  mixer.setTime(time);
  scene.updateMatrixWorld(true);
  const positions = [];
  const indices = [];
  scene.traverse((mesh) => {
    if (!mesh.isMesh || mesh.matrixWorld.determinant() === 0) return;
    for (const index of mesh.geometry.index.array) indices.push(index + positions.length / 3);
    for (let vertex = 0; vertex < mesh.geometry.attributes.position.count; vertex++)
      positions.push(...mesh.getVertexPosition(vertex, new Vector3()).applyMatrix4(mesh.matrixWorld));
  });
  return { positions: base64(new Float32Array(positions)), indices: base64(new Uint32Array(indices)) };
}

console.log(JSON.stringify(JSON.parse(process.argv[2]).map(frameAt)));
