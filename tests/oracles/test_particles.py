"""Particles as numpy, VTK and trimesh write them give the mesh of the balls that those read back."""

import io

import numpy as np
import pytest
import trimesh
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkTable
from vtkmodules.vtkIOCore import vtkDelimitedTextWriter

TYPES = [order + code for code in ("f2", "f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8") for order in "<>"]
RANDOM = np.random.default_rng(7)
BALLS = np.column_stack([RANDOM.uniform(0, 12, (6, 3)), RANDOM.uniform(1, 3, 6)])
COARSE = {"cell_size": 0.7}


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def assert_shows(daemon, content, balls, **params):
    asset = daemon.upload(content)
    balls = balls if isinstance(balls, list) else balls.astype(float).tolist()
    ours = daemon.run("metaballs.ply", particles=asset["id"], **COARSE, **params)
    assert ours == daemon.run("metaballs.ply", balls=balls, **COARSE, radius=params.get("radius"))
    return asset


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", TYPES)
def test_plain_arrays(daemon, dtype, order):
    array = BALLS.astype(dtype, order=order)
    assert_shows(daemon, npy(array), array)


@pytest.mark.parametrize("order", "CF")
def test_frames_and_transposed_arrays(daemon, order):
    frames = np.array([BALLS[:, :3], BALLS[:, 1:]], order=order)
    assert assert_shows(daemon, npy(frames), frames[1], time=1, radius=1)["frames"] == 2
    many = RANDOM.uniform(0, 9, (3, 20)).copy(order)
    assert_shows(daemon, npy(many), many.T, radius=1)


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("dtype", TYPES)
def test_structured_arrays(daemon, dtype, align):
    fields = [("tag", "U3"), ("on", "?"), ("pos", dtype, 3), ("when", "M8[s]"), (("title", "radius"), ">f4")]
    array = np.zeros(len(BALLS), np.dtype([*fields, ("stress", "f8", (3, 3))], align=align))
    array["pos"], array["radius"] = BALLS[:, :3], BALLS[:, 3]
    asset = assert_shows(daemon, npy(array), np.column_stack([array["pos"], array["radius"]]))
    assert asset["attributes"] == {"on": 1, "radius": 1, "stress": 9}


def test_records_with_steps(daemon):
    array = np.rec.fromarrays([[0, 1] * 3, *BALLS.T], names="frame,x,y,z,radius")
    assert assert_shows(daemon, npy(array), BALLS[1::2], time=1)["frames"] == 2


@pytest.mark.parametrize("form", ["%.18e", "%.3f", "%12.6g", "%+d"])
@pytest.mark.parametrize("delimiter", [" ", ",", "\t", ";", ", "])
@pytest.mark.parametrize("names", [[], ["x", "y", "z", "radius"]])
def test_savetxt(daemon, form, delimiter, names):
    file = io.BytesIO()
    np.savetxt(file, BALLS, form, delimiter, header=delimiter.join(names))
    assert_shows(daemon, file.getvalue(), np.loadtxt(io.BytesIO(file.getvalue()), delimiter=delimiter.strip() or None))


def test_vtk_tables(daemon, tmp_path):
    table, writer = vtkTable(), vtkDelimitedTextWriter()
    # These are the writer's names for a vector's components. Given the vector itself, VTK 9.7 reads past its end.
    for name, values in {"diameter": 2 * BALLS[:, 3], **{f"Points:{i}": BALLS[:, i] for i in range(3)}}.items():
        column = numpy_to_vtk(values, deep=True)
        column.SetName(name)
        table.AddColumn(column)
    writer.SetInputData(table)
    writer.SetFileName(str(tmp_path / "a.csv"))
    writer.Write()
    read = np.loadtxt(tmp_path / "a.csv", delimiter=",", skiprows=1)
    balls = np.column_stack([read[:, 1:], read[:, 0] / 2])
    assert balls == pytest.approx(BALLS, rel=1e-5)
    assert_shows(daemon, tmp_path / "a.csv", balls)


@pytest.mark.parametrize(
    "options",
    [{"file_type": "ply", "encoding": "binary"}, {"file_type": "ply", "encoding": "ascii"}, {"file_type": "xyz"}],
)
def test_trimesh_clouds(daemon, options):
    colors = np.column_stack([RANDOM.integers(0, 256, (6, 3)), [255] * 6]).astype("u1")
    content = trimesh.PointCloud(np.round(BALLS[:, :3] * 64) / 64, colors).export(**options)
    content = content if isinstance(content, bytes) else content.encode()
    read = trimesh.load(io.BytesIO(content), options["file_type"])
    balls = [
        {"position": p.tolist(), "color": (c[:3] / 255).tolist()} for p, c in zip(read.vertices, colors, strict=True)
    ]
    assert_shows(daemon, content, balls, radius=2)
