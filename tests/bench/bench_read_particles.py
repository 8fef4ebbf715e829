"""Reading particle files, beside numpy's loaders."""

import io
from functools import partial

import numpy as np

from harness import medians, read_ms, timed

PARTICLES = 300_000
FRAMES = 100


def text(rows, form, head=""):
    return (head + (form + "\n") * len(rows) % tuple(rows.ravel().tolist())).encode()


def trajectory(rows, form, head):
    return b"".join(text(frame, form, head.format(len(frame))) for frame in np.split(rows, FRAMES))


def load_frames(path, head_lines, **options):
    with path.open() as file:
        return [np.loadtxt(file, skiprows=head_lines, max_rows=PARTICLES // FRAMES, **options) for _ in range(FRAMES)]


def as_particles(array):
    """What any reader of particles must do besides: float32 positions, and their bounds."""
    return np.ascontiguousarray(array, "f4"), array.min(0), array.max(0)


def files():
    """Each file's content, and how numpy reads it."""
    rows = np.random.default_rng(1).uniform(-50, 50, (PARTICLES, 7))
    steps = np.column_stack([np.repeat(np.arange(FRAMES), PARTICLES // FRAMES), rows[:, :3]])
    csv, three = partial(np.loadtxt, delimiter=",", skiprows=1), "%.6f %.6f %.6f"
    dump = "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{}\nITEM: BOX BOUNDS\n" + "-50 50\n" * 3 + "ITEM: ATOMS x y z\n"
    array = io.BytesIO()
    np.save(array, rows[:, :3])
    bgeo = b"BgeoV" + np.array([5, PARTICLES] + [0] * 7, ">i4").tobytes() + rows[:, :4].astype(">f4").tobytes()
    return {
        "wide.csv": (text(rows, ",".join(["%.6f"] * 7), "x,y,z,vx,vy,vz,rho\n"), csv),
        "steps.csv": (text(steps, "%d,%.6f,%.6f,%.6f", "step,x,y,z\n"), csv),
        "frames.xyz": (
            trajectory(rows[:, :3], "C " + three, "{}\n\n"),
            partial(load_frames, head_lines=2, usecols=(1, 2, 3)),
        ),
        "frames.lammpstrj": (trajectory(rows[:, :3], three, dump), partial(load_frames, head_lines=9)),
        "points.npy": (array.getvalue(), lambda path: as_particles(np.load(path))),
        "points.bgeo": (bgeo, lambda path: as_particles(np.fromfile(path, ">f4", offset=41).reshape(-1, 4)[:, :3])),
    }


def run(bench):
    bench.section(f"Reading {PARTICLES:,} particles from a file")
    with bench.folder() as folder:
        for name, (content, peer) in files().items():
            path = folder / name
            path.write_bytes(content)
            ours, theirs = medians(partial(read_ms, bench, path), timed(partial(peer, path)), rounds=3)
            bench.faster(name, ours, "numpy", theirs, at_least=1)
