"""VTK, OFF and 3MF uploads: the forms that VTK and trimesh do not write, and the faults."""

import base64
import io
import json
import struct
import zipfile
import zlib

import numpy as np
import pytest

from daemon import INPUTS, problem
from meshes import read_glb

REPORTED = INPUTS / "reported"
EXPECTED = json.loads((REPORTED / "expected.json").read_text())
CORNERS = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
FACES = [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)]


def upload(daemon, content, name=None):
    return daemon.upload(content.encode() if isinstance(content, str) else content, name)


def mesh_of(daemon, content, name=None):
    asset = upload(daemon, content, name)
    return read_glb(daemon.run("morph.glb", meshes=[asset["id"]] * 2, method="vertex", frames=1))


def refusal(daemon, content):
    return problem(daemon.post("/v1/assets", data=content))["detail"]


@pytest.mark.parametrize(
    "name", ["blob.vti", "blob_points.vtk", "drops.vtu", "drops.vtp", "box.off", "box.3mf", "box_polydata.vtk"]
)
def test_reported_file(daemon, name):
    expected, asset = EXPECTED[name], daemon.upload(REPORTED / name)
    for key in expected.keys() & {"type", "triangles", "particles", "dimensions", "bounds"}:
        assert asset[key] == expected[key]
    if asset["type"] == "particles":
        return
    if asset["type"] == "volume":
        expected = expected["mesh"]
        mesh = read_glb(daemon.run("volume.glb", volume=asset["id"], surface_level=expected["surface_level"]))
        np.testing.assert_allclose([mesh.positions.min(0), mesh.positions.max(0)], expected["bounds"], atol=0.005)
    else:
        mesh = mesh_of(daemon, REPORTED / name)
    assert len(mesh.triangles) == expected["triangles"]
    assert (mesh.area(), mesh.volume()) == pytest.approx((expected["area"], expected["volume"]), rel=0.005)


def test_real_files(daemon, samples):
    assert daemon.upload(samples / "volumes/vase.vti")["dimensions"] == [115, 101, 75]
    fluid = daemon.upload(samples / "particles/fluid_250_particles.vtu")
    assert fluid["particles"] == 250
    assert fluid["attributes"] == {"velocity": 3, "pressure": 1, "density": 1, "index": 1}


def off(header, vertex="{} {} {}", face="3 {} {} {}"):
    return "\n".join([header, *(vertex.format(*at) for at in CORNERS), *(face.format(*at) for at in FACES)])


@pytest.mark.parametrize(
    ("content", "is_red"),
    [
        (off("# made up\n\nOFF # a solid\n4 4 6\n#\n", "{} {} {} # a corner\r"), False),
        (off("OFF 4 4"), False),
        (off("OFF4 4 0", face="3 {} {} {} 7"), False),
        (off("4 4 0"), False),
        (off("4nOFF\n3\n4 4 0", "{}e1 {}e1 {}e1 10"), False),
        (off("COFF\n4 4 0", "{} {} {} 255 0 0 255"), True),
        (off("OFF\n4 4 0", face="3 {} {} {} 1.0 0.0 0.0"), True),
        (off("NOFF\n4 4 0", "{} {} {} 0 2 0"), False),
        (off("STCNOFF\n4 4 0", "{} {} {} 0 1 0 1 0 0 0.5 0.5"), True),
    ],
)
def test_off(daemon, content, is_red):
    mesh = mesh_of(daemon, content, "a.off")
    np.testing.assert_array_equal(mesh.corners, np.take(CORNERS, FACES, axis=0))
    assert (mesh.colors is not None) == is_red
    if is_red:
        assert (np.sign(mesh.colors[:, :3]) == [1, 0, 0]).all()


def solid(attributes="", triangle=""):
    vertices = "".join('<vertex x="{}" y="{}" z="{}"/>'.format(*at) for at in CORNERS)
    triangles = "".join('<triangle v1="{}" v2="{}" v3="{}" {}/>'.format(*at, triangle) for at in FACES)
    mesh = f"<mesh><vertices>{vertices}</vertices><triangles>{triangles}</triangles></mesh>"
    return f'<object id="1" {attributes}>{mesh}</object>'


def group(number, *components):
    parts = "".join(f"<component {component}/>" for component in components)
    return f'<object id="{number}"><components>{parts}</components></object>'


def model(resources, build='<item objectid="1"/>', unit="millimeter"):
    space = "http://schemas.microsoft.com/3dmanufacturing"
    spaces = f'xmlns="{space}/core/2015/02" xmlns:p="{space}/production/2015/06" xmlns:m="{space}/material/2015/02"'
    return f'<model unit="{unit}" {spaces}><resources>{resources}</resources><build>{build}</build></model>'


def test_3mf_places_components_from_other_parts_and_mirrors_them(daemon):
    mirrored = 'objectid="1" p:path="/3D/Objects/a.model" transform="-2 0 0 0 1 0 0 0 1 0 0 3"'
    root = model(group(1, mirrored), '<item objectid="1" transform="0 1 0 -1 0 0 0 0 1 10 0 0"/>', "inch")
    content = io.BytesIO()
    with zipfile.ZipFile(REPORTED / "box.3mf") as box, zipfile.ZipFile(content, "w") as package:
        for name in box.namelist():
            package.writestr(name, root if name.endswith(".model") else box.read(name))
        package.writestr("3D/Objects/a.model", model(solid(), ""))
    asset = upload(daemon, content.getvalue())
    assert asset["bounds"] == [[9, -2, 3], [10, 0, 4]]
    assert mesh_of(daemon, content.getvalue()).volume() == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    "resources",
    [
        '<basematerials id="5"><base displaycolor="#0000FF"/><base displaycolor="#ff0000FF"/></basematerials>'
        + solid('pid="5" pindex="1"'),
        '<m:colorgroup id="5"><m:color color="#FF0000"/></m:colorgroup>' + solid(triangle='pid="5" p1="0" p3="0"'),
    ],
)
def test_3mf_colours(daemon, resources):
    assert (np.sign(mesh_of(daemon, model(resources)).colors[:, :3]) == [1, 0, 0]).all()


def image(data, form="ascii", root="", extent="0 1 0 1 0 1", end=""):
    array = f'<DataArray type="UInt8" Name="a" format="{form}" offset="0">{data}</DataArray>'
    piece = f'<Piece Extent="{extent}"><PointData>{array}</PointData></Piece>'
    return f'<VTKFile type="ImageData" {root}>\n<ImageData>{piece}</ImageData>{end}</VTKFile>'


def encoded(header, data):
    """As meshio does it, the header is padded by itself; and the lines are short."""
    return (base64.encodebytes(struct.pack(f"<{len(header)}I", *header)) + base64.encodebytes(data)).decode()


def compressed(codec, data, size=8):
    return image(encoded([1, size, 0, len(data)], data), "binary", f'compressor="vtk{codec}DataCompressor"')


def test_base64_may_be_broken_into_lines(daemon):
    asset = upload(daemon, image(encoded([125], bytes(range(3, 128))), "binary", extent="0 4 0 4 0 4"))
    assert asset["range"] == [3, 127]


LEGACY = "# vtk DataFile Version 3.0\n\nASCII\nDATASET UNSTRUCTURED_GRID\nPOINTS 4 int\n0 0 0 1 0 0 0 1 0 1 1 0\n"


def test_a_pixel_lists_its_corners_row_by_row(daemon):
    mesh = mesh_of(daemon, LEGACY + "CELLS 2 7\n1 0\n4 0 1 2 3\nCELL_TYPES 2\n1 8\n")
    np.testing.assert_array_equal(mesh.face_vectors(), [[0, 0, 1]] * 2)


DOUBLING = solid() + "".join(group(n, *[f'objectid="{n - 1}"'] * 2) for n in range(2, 60))
FAULTS = {
    "line 7: cell 0 uses point 4, but there are 4": LEGACY + "CELLS 1 4\n3 0 1 4\nCELL_TYPES 1\n5\n",
    "line 7: cell 0 lies outside": LEGACY + "CELLS 1 4\n4 0 1 2\nCELL_TYPES 1\n5\n",
    "line 8: a cell has a number that is negative": LEGACY + "CELLS 1 4\n3 0 1 -2\nCELL_TYPES 1\n5\n",
    "1 cells, but 2 cell types": LEGACY + "CELLS 1 4\n3 0 1 2\nCELL_TYPES 2\n5 5\n",
    "a DOCTYPE is not allowed": "<!DOCTYPE VTKFile>\n" + image("1 2 3 4 5 6 7 8"),
    "undefined entity": image("&eight;"),
    "limit of 64 deep": image("<a>" * 64 + "</a>" * 64),
    "was it cut short": image("1 2 3 4 5 6 7 8")[:-30],
    'line 2: the array "a" has 7 numbers, but needs 8': image("1 2 3 4 5 6 7"),
    "does not fit the integer type": image("1 2 3 4 5 6 7 256"),
    "limit of 2048 cells": image("1", extent="0 9999 0 1 0 1"),
    "is damaged, or ends early": image("", "appended", end='<AppendedData encoding="raw">_AAAA</AppendedData>'),
    'array "a" is damaged': compressed("LZ4", b"nonsense"),
    'the array "a" is damaged': compressed("LZMA", b"nonsense"),
    "does not decompress to the size": compressed("ZLib", zlib.compress(bytes(10**6))),
    "Merge Blocks": '<VTKFile type="PUnstructuredGrid"></VTKFile>',
    "line 6: a face uses vertex 2, but there are 2": "OFF\n2 1 0\n0 0 0\n1 1 1\n\n3 0 1 2",
    "line 10: there are more vertices or faces": off("OFF\n4 3 0"),
    "line 3: a vertex needs 6 numbers": off("NOFF\n4 4 0"),
    "binary OFF": "OFF BINARY\n",
    "components hold themselves": model(group(1, 'objectid="1"')),
    "no object with the id 1": model(""),
    "pass the limit of 715827882": model(DOUBLING, '<item objectid="59"/>'),
    "beamlattice is not read": model('<object id="1"><mesh><beamlattice/></mesh></object>'),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_is_named(daemon, words):
    assert words in refusal(daemon, FAULTS[words].encode())
