"""Reading glTF beside trimesh, with none of its processing."""

import subprocess
from functools import partial

import trimesh

from bench_formats import TRIANGLES, torus
from harness import PROGRAMS, medians, timed


def run(bench):
    bench.section("Reading a glTF of a million triangles with normals; isoforge starts in a fresh process")
    scene = trimesh.Scene(trimesh.Trimesh(*torus(), process=False))
    files = {
        "glb": scene.export(file_type="glb", include_normals=True),
        "gltf": scene.export(file_type="gltf", include_normals=True, embed_buffers=True)["model.gltf"],
    }
    with bench.folder() as folder:
        loader = PROGRAMS / "load_mesh"

        def ours(path):
            words = subprocess.check_output([loader, "isoforge", str(bench.threads), path]).split()
            assert int(words[2]) == TRIANGLES
            return float(words[0])

        for form, work in ("glb", "Read GLB"), ("gltf", "Read glTF with data URIs"):
            path = folder / f"torus.{form}"
            path.write_bytes(files[form])
            times = medians(partial(ours, path), timed(partial(trimesh.load_mesh, path, process=False)), rounds=5)
            bench.faster(work, times[0], "trimesh", times[1], at_least=1)
