"""Files that VTK writes, in every encoding and type, are read as VTK reads them."""

import itertools

import numpy as np
import pytest
import vtk
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from daemon import problem
from meshes import Glb, read_glb, read_nrrd

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:vtkmodules")

TYPES = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]
LEGACY = [("legacy", form, version) for form in ("ASCII", "Binary") for version in (42, 51)]
XML = [("xml", "Ascii", "None", "UInt32", "Little")] + [
    ("xml", *options)
    for options in itertools.product(
        ["Binary", "Appended", "Raw"], ["None", "ZLib", "LZ4", "LZMA"], ["UInt32", "UInt64"], ["Little", "Big"]
    )
]
FEW = [*LEGACY[1:3], XML[0], ("xml", "Raw", "None", "UInt64", "Big"), ("xml", "Binary", "ZLib", "UInt32", "Little")]


def each(encodings):
    return pytest.mark.parametrize("encoding", encodings, ids=lambda encoding: "-".join(map(str, encoding)))


@pytest.fixture
def save(tmp_path):
    def write(source, encoding, pieces=1):
        """Takes a dataset, or a filter."""
        is_filter = isinstance(source, vtk.vtkAlgorithm)
        if is_filter:
            source.Update()
        data = source.GetOutput() if is_filter else source
        if encoding[0] == "legacy":
            name = "StructuredPoints" if data.IsA("vtkImageData") else data.GetClassName()[3:]
            writer = getattr(vtk, f"vtk{name}Writer")()
            getattr(writer, f"SetFileTypeTo{encoding[1]}")()
            writer.SetFileVersion(encoding[2])
        else:
            _, form, compressor, header, order = encoding
            writer = getattr(vtk, f"vtkXML{data.GetClassName()[3:]}Writer")()
            getattr(writer, f"SetDataModeTo{form.replace('Raw', 'Appended')}")()
            getattr(writer, f"SetCompressorTypeTo{compressor}")()
            getattr(writer, f"SetHeaderTypeTo{header}")()
            getattr(writer, f"SetByteOrderTo{order}Endian")()
            writer.SetEncodeAppendedData(form != "Raw")
            writer.SetBlockSize(256)
            writer.SetNumberOfPieces(pieces)
        writer.SetInputConnection(source.GetOutputPort()) if is_filter else writer.SetInputData(data)
        writer.SetFileName(str(tmp_path / "data"))
        assert writer.Write()
        return (tmp_path / "data").read_bytes()

    return write


def array(name, values):
    result = numpy_to_vtk(values, deep=True)
    result.SetName(name)
    return result


def through(kind, data):
    step = kind()
    step.SetInputData(data)
    step.Update()
    return step.GetOutput()


def random_samples(dtype, shape=(4, 6, 8)):
    low = 0 if dtype.startswith("u") else -120
    return np.random.default_rng(1).integers(low, 120, shape).astype(dtype) * (1 if "8" in dtype else 200)


def image_of(values, cells=False):
    image = vtk.vtkImageData()
    depth, height, width = np.array(values.shape) + cells
    image.SetExtent(-2, width - 3, 3, height + 2, 0, depth - 1)
    image.SetOrigin(10, -20, 30)
    image.SetSpacing(0.5, 0.75, 2)
    (image.GetCellData() if cells else image.GetPointData()).SetScalars(array("the density", values.ravel()))
    return image


def assert_volume(daemon, content, values, bounds):
    asset = daemon.upload(content)
    assert asset["dimensions"] == list(values.shape[::-1])
    assert np.ravel(asset["bounds"], "F") == pytest.approx(bounds, abs=1e-4)
    sampled = read_nrrd(daemon.run("volume.nrrd", volume=asset["id"], surface_level=float(values.mean())))[1]
    np.testing.assert_allclose(sampled, values, rtol=1e-5)
    return asset


@each(LEGACY + XML)
def test_image(daemon, save, encoding):
    values = random_samples("int16")
    assert_volume(daemon, save(image_of(values), encoding), values, image_of(values).GetBounds())


@each(FEW)
@pytest.mark.parametrize("dtype", TYPES)
def test_image_of_each_type(daemon, save, encoding, dtype):
    values = random_samples(dtype)
    assert_volume(daemon, save(image_of(values), encoding), values, image_of(values).GetBounds())


@each(FEW)
def test_image_of_bits(daemon, save, encoding):
    values = (random_samples("int8", (3, 5, 7)) > 0).astype("uint8")
    image, bits = image_of(values), vtk.vtkBitArray()
    bits.SetName("mask")
    for value in values.ravel():
        bits.InsertNextValue(int(value))
    image.GetPointData().SetScalars(bits)
    assert_volume(daemon, save(image, encoding), values, image.GetBounds())


@each(FEW)
def test_the_active_array_is_read_and_cell_values_lie_at_centres(daemon, save, encoding):
    values = random_samples("float32")
    image = image_of(values, cells=True)
    image.GetPointData().AddArray(array("other", np.zeros(image.GetNumberOfPoints())))
    asset = assert_volume(daemon, save(image, encoding), values, through(vtk.vtkCellCenters, image).GetBounds())
    assert '"the density" was read' in asset["notes"][0]


@each(FEW[2:])
def test_a_turned_image_has_the_surface_that_vtk_finds(daemon, save, encoding):
    values = random_samples("float32")
    image = image_of(values)
    image.SetDirectionMatrix(0, 0.6, 0.8, 1, 0, 0, 0, 0.8, -0.6)
    asset = assert_volume(daemon, save(image, encoding), values, image.GetBounds())
    contour = vtk.vtkFlyingEdges3D()
    contour.SetInputData(image)
    contour.SetValue(0, 0.5)
    contour.Update()
    theirs = vtk_to_numpy(contour.GetOutput().GetPoints().GetData())
    ours = read_glb(daemon.run("volume.glb", volume=asset["id"], surface_level=0.5)).positions
    assert np.linalg.norm(theirs[:, None] - ours, axis=2).min(axis=1).max() < 0.02


@each(FEW[2:])
def test_image_in_pieces(daemon, save, encoding):
    source = vtk.vtkRTAnalyticSource()
    source.SetWholeExtent(-3, 4, 0, 8, 1, 10)
    source.Update()
    values = vtk_to_numpy(source.GetOutput().GetPointData().GetScalars()).reshape(10, 9, 8).copy()
    content = save(source, encoding, pieces=5)
    assert content.count(b"<Piece") == 5
    assert_volume(daemon, content, values, [-3, 4, 0, 8, 1, 10])


@each(FEW)
def test_a_rectilinear_grid_is_a_volume_if_it_is_even(daemon, save, encoding):
    values, grid = random_samples("float32"), vtk.vtkRectilinearGrid()
    grid.SetDimensions(8, 6, 4)
    grid.SetXCoordinates(array("x", np.linspace(0, 1, 8)))
    grid.SetYCoordinates(array("y", np.arange(6, dtype="int32") + 3))
    grid.SetZCoordinates(array("z", np.linspace(-1, 1, 4, dtype="float32")))
    grid.GetPointData().AddArray(array("heat", values.ravel()))
    assert_volume(daemon, save(grid, encoding), values, grid.GetBounds())
    grid.SetZCoordinates(array("z", np.array([0.0, 1, 2, 4])))
    assert "z coordinates are not evenly" in problem(daemon.post("/v1/assets", data=save(grid, encoding)))["detail"]


def glb_of(daemon, content):
    return daemon.run("morph.glb", meshes=[daemon.upload(content)["id"]] * 2, method="vertex", frames=1)


def assert_surface(mesh, surface):
    measure = vtk.vtkMassProperties()
    measure.SetInputData(triangles := through(vtk.vtkTriangleFilter, surface))
    assert len(mesh.triangles) == triangles.GetNumberOfPolys()
    assert mesh.area() == pytest.approx(measure.GetSurfaceArea(), rel=1e-4)
    assert mesh.volume() == pytest.approx(measure.GetVolume(), rel=1e-4)


def painted_ball():
    source = vtk.vtkSphereSource(theta_resolution=9, phi_resolution=7, lat_long_tessellation=True)
    source.Update()
    ball, random = source.GetOutput(), np.random.default_rng(2)
    count = ball.GetNumberOfPoints()
    ball.GetPointData().SetScalars(array("paint", random.integers(0, 2, (count, 3), "uint8") * np.uint8(255)))
    ball.GetPointData().SetTCoords(array("map", random.random((count, 2), "float32")))
    ball.GetPointData().AddArray(array("heat", random.random(count)))
    return ball


@each(LEGACY + XML[::3])
@pytest.mark.parametrize("form", ["polygons", "strips", "grid", "grid of strips"])
def test_surface(daemon, save, encoding, form):
    ball = data = painted_ball()
    if "strips" in form:
        data = through(vtk.vtkStripper, through(vtk.vtkTriangleFilter, data))
        assert data.GetNumberOfStrips()
    glb = glb_of(daemon, save(through(vtk.vtkAppendFilter, data) if "grid" in form else data, encoding))
    mesh, theirs = read_glb(glb), ball.GetPointData()
    mesh.assert_closed()
    assert_surface(mesh, ball)
    np.testing.assert_allclose(mesh.positions, vtk_to_numpy(ball.GetPoints().GetData()), atol=1e-5)
    np.testing.assert_array_equal(mesh.colors[:, :3] > 0, vtk_to_numpy(theirs.GetScalars()) > 0)
    uvs = Glb(glb).accessor(Glb(glb).json["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_0"])
    np.testing.assert_allclose(uvs * [1, -1] + [0, 1], vtk_to_numpy(theirs.GetTCoords()), atol=1e-5)


@each(FEW[2:])
def test_surface_in_pieces(daemon, save, encoding):
    source = vtk.vtkSphereSource(theta_resolution=12)
    content = save(source, encoding, pieces=3)
    assert content.count(b"<Piece") == 3
    mesh = read_glb(glb_of(daemon, content))
    assert_surface(mesh, through(vtk.vtkTriangleFilter, vtk.vtkSphereSource(theta_resolution=12)()))


@pytest.mark.parametrize("cell", ["QUAD", "QUADRATIC_TRIANGLE", "QUADRATIC_QUAD", "LAGRANGE_QUADRILATERAL", "TETRA"])
def test_cells_of_other_types(daemon, save, cell):
    source = vtk.vtkCellTypeSource(cell_type=getattr(vtk, f"VTK_{cell}"), blocks_dimensions=(3, 2, 1))
    content = save(source, FEW[-1])
    if cell == "TETRA":
        asset = daemon.upload(content)
        assert asset["particles"] == source.GetOutput().GetNumberOfPoints()
        assert any("Extract Surface" in note for note in asset["notes"])
    else:
        assert read_glb(glb_of(daemon, content)).face_vectors().sum(axis=0) == pytest.approx([0, 0, 12])


@each(LEGACY + XML[::3])
@pytest.mark.parametrize("grid", [False, True])
def test_particles_keep_arrays_of_every_type(daemon, save, encoding, grid):
    positions, radii = np.arange(30).reshape(10, 3) * [4, -1, 0.5], np.linspace(0.5, 1.4, 10, dtype="float32")
    cloud, points = vtk.vtkPolyData(), vtk.vtkPoints()
    points.SetData(array("Points", positions))
    cloud.SetPoints(points)
    for dtype in TYPES:
        cloud.GetPointData().AddArray(array(f"as {dtype}", np.arange(1, 11, dtype=dtype)))
    cloud.GetPointData().SetVectors(array("velocity", positions))
    cloud.GetPointData().AddArray(array("radius", radii))
    cloud = through(vtk.vtkVertexGlyphFilter, cloud)
    asset = daemon.upload(save(through(vtk.vtkAppendFilter, cloud) if grid else cloud, encoding))
    assert asset["particles"] == 10
    assert np.ravel(asset["bounds"], "F") == pytest.approx(cloud.GetBounds())
    names = asset["attributes"].keys()
    assert names >= {"velocity", "radius", *(f"as {dtype}" for dtype in TYPES)}
    balls = np.c_[positions, radii].tolist()
    ours, theirs = (
        read_glb(daemon.run("metaballs.glb", **source)) for source in ({"particles": asset["id"]}, {"balls": balls})
    )
    assert ours.volume() == pytest.approx(theirs.volume(), rel=1e-3)
