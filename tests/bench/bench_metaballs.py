"""Ray casting beside POV-Ray, and meshing beside OpenVDB."""

import re
import shutil
import statistics
import subprocess
from functools import partial
from pathlib import Path

import numpy as np

import peers
from daemon import query
from harness import curl, job_stats, medians

EYE, TARGET = [0, 4.5, 13], [0, 3, 0]
# The parameters of each look, and how many times as fast as POV-Ray it should be at each count.
LOOKS = {
    "plain": ({"lighting": "plain"}, {100: 150, 1000: 200, 10_000: 350, 100_000: 800}),
    "shadows and a ground": (
        {"lighting": "shadows", "ground": True, "sun": [225, 45]},
        {1000: 35, 10_000: 80, 100_000: 150},
    ),
    "glass": ({"lighting": "plain", "material": "glass", "color": "#fff"}, {1000: 25, 10_000: 70, 100_000: 250}),
}
PLASTIC = "pigment { rgb <0.05, 0.35, 0.9> } finish { specular 0.6 }"
# The same looks for POV-Ray: the light, the blob's texture, and anything else. {floor} is the floor's height.
POV_LOOKS = {
    "plain": ("<-20, 30, -30> rgb 1 shadowless", PLASTIC, ""),
    "shadows and a ground": (
        "<-500, 707, -500> rgb 1 parallel",
        PLASTIC,
        "plane {{ y, {floor} pigment {{ rgb 0.4 }} }}",
    ),
    "glass": (
        "<-20, 30, -30> rgb 1 shadowless",
        "pigment { rgbt 1 } finish { diffuse 0 reflection { 0, 1 fresnel } conserve_energy } interior { ior 1.5 }",
        "",
    ),
}
FLUID = {"radius": 0.04, "cell_size": 0.0125}


def fountain(count):
    """Balls thrown up at 11 ± 0.5 and sideways at up to 2.4, aged 0 to 2.3 s."""
    age, turn, sideways, up = np.random.default_rng(count).uniform([0, 0, 0, 10.5], [2.3, 1, 2.4, 11.5], (count, 4)).T
    across = sideways * age * np.exp(2j * np.pi * turn)
    return np.stack([across.real, age * (up - 9.81 / 2 * age), across.imag], axis=1).astype("<f4")


def fountain_in_wind(count):
    """Another draw, lower and wider, and blown to one side. No kernel was tuned on it."""
    x, y, z = fountain(count + 1)[:count].T
    return np.stack([1.2 * x + 0.3 * y - 1, 0.9 * y, 1.2 * z], axis=1)


def radius_for(count):
    return 1.25 * (100 / count) ** (1 / 3)


def upload_balls(daemon, centres, **params):
    """Returns the parameters that picture them."""
    properties = "".join(f"property float {axis}\n" for axis in "xyz")
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(centres)}\n{properties}end_header\n"
    asset = daemon.upload(header.encode() + centres.astype("<f4").tobytes(), "fountain.ply")
    field = {"radius": radius_for(len(centres)), "reach": 1, "threshold": 0.5, "falloff": 2}
    return {
        "particles": asset["id"],
        **field,
        "eye": EYE,
        "target": TARGET,
        "samples": 1,
        "lighting": "plain",
        **params,
    }


def upload_fountain(daemon, count, **params):
    return upload_balls(daemon, fountain(count), **params)


def stage(daemon, name, format, params):
    return job_stats(daemon, "metaballs", [format], **params)["ms"][name]


def povray(folder, centres, threads, look):
    """Returns a function that renders the fountain and gives the trace time. POV-Ray is left-handed: z is negated."""
    radius = radius_for(len(centres))
    spheres = "\n".join(f"sphere {{ <{x}, {y}, {-z}>, {radius}, 1 }}" for x, y, z in centres)
    light, texture, rest = POV_LOOKS[look]
    (folder / "fountain.pov").write_text(f"""#version 3.7;
global_settings {{ assumed_gamma 1 max_trace_level 5 }}
camera {{ location <0, {EYE[1]}, {-EYE[2]}> up y right x * 16 / 9 direction z * {0.5 / np.tan(np.pi / 8)}
          look_at <0, {TARGET[1]}, 0> }}
light_source {{ {light} }}
blob {{ threshold 0.5 {spheres} {texture} }}
{rest.format(floor=centres[:, 1].min() - 0.54 * radius)}
""")

    def trace():
        command = ["povray", "fountain.pov", "+W1280", "+H720", "-A", "-D", "-F", f"+WT{threads}"]
        report = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stderr
        return 1000 * float(re.search(r"Trace Time:.*\(([\d.]+) seconds\)", report)[1])

    return trace


def against_povray(bench, native):
    if not shutil.which("povray"):
        return bench.skip("Ray casting", "POV-Ray is not installed")
    with bench.folder() as folder:
        for look, (params, targets) in LOOKS.items():
            for count, target in targets.items():
                centres = fountain_in_wind(count) if look == "plain" else fountain(count)
                render = partial(stage, native, "render", "jpg", upload_balls(native, centres, **params))
                trace = povray(folder, centres, bench.threads, look)
                # POV-Ray takes seconds, so each of its few runs stands between several of ours.
                runs = 3 if look == "plain" and count < 100_000 else 1
                rounds = [[trace(), *medians(render, rounds=5)] for _ in range(runs)]
                theirs, ours = map(statistics.median, zip(*rounds, strict=True))
                bench.faster(f"{count:,} balls, {look}", ours, "POV-Ray's trace", theirs, target)


def light_and_cliffs(bench, daemon):
    def times(*scenes):
        return medians(*(partial(stage, daemon, "render", "jpg", params) for params in scenes), rounds=5)

    full, plain = times({}, {"lighting": "plain"})
    bench.within("The default picture", full, "with `lighting=plain`", plain, 6)
    for lighting in ("full", "plain"):
        heap = upload_balls(daemon, np.tile(TARGET, (5000, 1)), radius=3, lighting=lighting)
        cliff, usual = times(heap, upload_fountain(daemon, 5000, lighting=lighting))
        bench.within(f"5,000 coincident balls, `{lighting}`", cliff, "a fountain of as many", usual, 5)
        million = upload_fountain(daemon, 1_000_000, lighting=lighting)
        cliff, usual = times({**million, "eye": [0, 5.5, 0.3]}, million)
        bench.within(f"A camera inside a million, `{lighting}`", cliff, "outside them", usual, 5)


def against_ourselves(bench, daemon):
    many, most = (partial(stage, daemon, "render", "jpg", upload_fountain(daemon, n)) for n in (100_000, 1_000_000))
    smaller, larger = medians(many, most)
    bench.within("1,000,000 balls, `cpu`", larger, "100,000 balls", smaller, 4)
    bench.figure("The daemon's peak memory by then", daemon.memory("VmHWM") / 1e6, "MB", 400)

    params = upload_fountain(daemon, 10_000)
    fields = [part for name, value in query(params).items() for part in ("-d", f"{name}={value}")]
    request, render, smooth = medians(
        partial(curl, f"{daemon.url}/v1/run/metaballs.png", "-G", *fields),
        partial(stage, daemon, "render", "png", params),
        partial(stage, daemon, "render", "png", {**params, "samples": 4}),
    )
    bench.within("A whole PNG request, 10,000 balls", request, "its render", render, 1.7)
    bench.within("10,000 balls at the default 4 samples", smooth, "1 sample", render)
    with bench.daemon("--renderer", "cpu", env={"ISOFORGE_SIMD": "baseline"}) as baseline:
        renders = [partial(stage, each, "render", "jpg", upload_fountain(each, 10_000)) for each in (baseline, daemon)]
        narrow, wide = medians(*renders)
    bench.within("10,000 balls without AVX2", narrow, "with it", wide)


def against_openvdb(bench, daemon):
    work = "Meshing 18,856 fluid particles"
    if not bench.samples or not Path("/usr/include/openvdb").exists():
        return bench.skip(work, "it needs ISOFORGE_SAMPLES and libopenvdb-dev")
    file = bench.samples / "particles" / "hilbert2_18856_particles.vtk"
    centres = np.frombuffer(file.read_bytes().partition(b"POINTS 18856 float\n")[2], ">f4", 3 * 18856)
    ours = partial(stage, daemon, "mesh", "glb", {"particles": daemon.upload(file)["id"], **FLUID})
    with bench.folder() as folder:
        centres.astype("<f4").tofile(folder / "centres")
        program = peers.build("openvdb_particles", "openvdb", "tbb")
        command = [program, folder / "centres", *map(str, [*FLUID.values(), bench.threads])]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:

            def theirs():
                print(file=peer.stdin, flush=True)
                time, triangles = peer.stdout.readline().split()
                assert int(triangles) > 0
                return float(time)

            our_time, their_time = medians(ours, theirs)
    bench.faster(work, our_time, "OpenVDB's level set and mesh", their_time, 4)


def run(bench):
    bench.section("Metaballs")
    with bench.daemon("--renderer", "cpu") as daemon:
        against_povray(bench, daemon)
        against_ourselves(bench, daemon)
        light_and_cliffs(bench, daemon)
        against_openvdb(bench, daemon)
