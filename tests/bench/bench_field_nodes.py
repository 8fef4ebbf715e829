"""Heightmaps, paths, meshes and eroded noise in a field, beside the presets `hills` and `mountains`."""

import io
import itertools
import warnings
from functools import partial

import numpy as np
from PIL import Image

import isoforge
from bench_stream import HORIZON, Viewer
from harness import medians, timed

SIDE, HEIGHT = 4097, 256


def horizon_ms(daemon, distance, **params):
    with Viewer(
        daemon, params.pop("seed", 0), {**HORIZON, "view_distance": distance}, eye=[0, 200, 0], **params
    ) as viewer:
        return 1000 * (viewer.settle() - viewer.start)


def upload_png(daemon, pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return daemon.upload(file.getvalue())["id"]


def run(bench):
    bench.section("Field nodes")
    engine, rounds = isoforge.Context(bench.threads), itertools.count()
    corners = [(x, z) for z in (0, 2048) for x in (0, 2048)]
    pixels = np.empty((SIDE, SIDE), np.uint16)
    for x, z in corners:
        with warnings.catch_warnings(action="ignore", category=isoforge.Note):
            part = engine.terrain(preset="hills", size=[2048, HEIGHT, 2048], origin=[x, 0, z]).encode("r16")
        pixels[z : z + 2049, x : x + 2049] = np.frombuffer(part, "<u2").reshape(2049, 2049)
    hills = engine.kinds["terrain"]["presets"]["hills"]["field"]

    with bench.daemon() as daemon:
        image = upload_png(daemon, pixels)

        def heightmap(**members):
            """Each lies at a height of its own, so that no chunk comes from the cache."""
            position = [-2048, next(rounds) / 64, -2048]
            return {"op": "heightmap", "image": image, "size": [4096, HEIGHT, 4096], "position": position, **members}

        def preset_ms(distance, preset="hills"):
            return horizon_ms(daemon, distance, preset=preset, seed=next(rounds))

        def first_use_ms():
            pixels[0, 0] += 1
            return horizon_ms(daemon, 2048, field=heightmap(image=upload_png(daemon, pixels)))

        preset, ours, first = medians(
            lambda: preset_ms(2048), lambda: horizon_ms(daemon, 2048, field=heightmap()), first_use_ms, rounds=3
        )
        bench.within("A 4,097² 16-bit heightmap, streamed to its horizon", ours, "`hills`", preset, at_most=2)
        bench.within("The same, just after its upload", first, "`hills`", preset, at_most=2)
        river = {"op": "path", "radius": 9, "points": [[x, 126, 90 * np.sin(x)] for x in range(-4000, 4001, 100)]}
        carved = {"op": "min", "of": [hills, {"op": "multiply", "of": [-1, river]}]}
        preset, blended, path = medians(
            lambda: preset_ms(4096),
            lambda: horizon_ms(daemon, 4096, field=heightmap(beyond=hills)),
            lambda: horizon_ms(daemon, 4096, field=carved, seed=next(rounds)),
            rounds=3,
        )
        bench.within("The same with `hills` beyond, to 4,096 cells", blended, "`hills`", preset)
        bench.within("`hills` with a river of 81 points, to 4,096 cells", path, "`hills`", preset)
        for name in ("highlands", "coast"):
            ours, plain = medians(partial(preset_ms, 4096, name), partial(preset_ms, 4096, "mountains"), rounds=5)
            bench.within(f"`{name}`, of eroded noise, to 4,096 cells", ours, "`mountains`", plain, at_most=2)

    def dequantise():
        pixels[0, 0] += 256
        engine.terrain(field={"op": "heightmap", "image": (pixels >> 8).astype(np.uint8)}).heights([[0, 0]])

    ball = engine.terrain(field={"op": "sphere", "center": [64] * 3, "radius": 60}, size=128).mesh()

    def bake():
        engine.terrain(field={"op": "mesh", "mesh": ball, "rotation": [0, next(rounds), 0]}).heights([[0, 0]])

    smoothing, baking = medians(timed(dequantise), timed(bake), rounds=3)
    bench.figure("First use of a 4,097² 8-bit heightmap", smoothing, "ms")
    bench.figure(f"First use of a mesh of {len(ball.faces):,} triangles, 120 cells wide", baking, "ms")
