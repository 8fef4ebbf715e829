"""The fluid pass for each particle, and what a fluid's meshes and pictures take beside those of plain balls."""

import io
import subprocess

import numpy as np

import liquid
from harness import PROGRAMS, job_stats, medians


def nanoseconds(bench, *sides, step=1, jitter=0.2):
    """For each particle: estimating the spacing, and the pass."""
    arguments = map(str, [bench.threads, *sides, step, jitter])
    return [float(word) for word in subprocess.check_output([PROGRAMS / "time_fluid", *arguments]).split()[:2]]


def the_pass(bench):
    bench.figure("The pass, a particle: a cube of 1,000,000", nanoseconds(bench, 100, 100, 100)[1], "ns", 1000)
    _, few = nanoseconds(bench, 129, 6, 129)
    estimate, many = nanoseconds(bench, 913, 6, 913)
    bench.figure("A pool of 100,000, too shallow for any to merge", few, "ns", 1000)
    bench.figure("Such a pool of 5,000,000", many, "ns", 1000)
    bench.within("The same", many, "100,000", few, 1.3, "ns")
    bench.figure("Estimating its spacing", estimate, "ns")
    for name, layout in ("coincident", {"step": 0, "jitter": 0}), ("far-flung", {"jitter": 1e5}):
        bench.within(f"100,000 {name}", nanoseconds(bench, 129, 6, 129, **layout)[1], "the pool", few, 5, "ns")


def beside_balls(bench, daemon):
    points = liquid.block(140, 50, 140)
    points += np.random.default_rng(1).uniform(-0.2, 0.2, points.shape)
    file = io.BytesIO()
    np.save(file, liquid.as_records(points, points))
    particles = daemon.upload(file.getvalue())["id"]

    def stage(name, format, **params):
        return lambda: job_stats(daemon, "metaballs", [format], particles=particles, **params)["ms"][name]

    fluid, balls, carried = medians(
        stage("mesh", "ply"),
        stage("mesh", "ply", surface="balls"),
        stage("mesh", "ply", attributes="velocity", color_by="velocity"),
        rounds=3,
    )
    bench.within("Meshing a tank of 980,000, after the pass", fluid, "`surface=balls`", balls, 2)
    bench.within("The same with `attributes` and `color_by`", carried, "without", fluid, 1.5)
    fluid, balls = medians(stage("render", "jpg"), stage("render", "jpg", surface="balls"), rounds=3)
    bench.within("Its default picture", fluid, "`surface=balls`", balls)


def run(bench):
    bench.section("Fluids")
    the_pass(bench)
    with bench.daemon("--renderer", "cpu") as daemon:
        beside_balls(bench, daemon)
