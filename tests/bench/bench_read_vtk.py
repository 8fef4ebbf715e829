"""Reading VTK's files beside VTK, and OFF and 3MF beside trimesh."""

from functools import partial

import numpy as np
import trimesh
import vtk
from vtkmodules.util.numpy_support import numpy_to_vtk

from harness import medians, read_ms, timed

XML_FORMS = {
    "zlib": [],
    "LZ4": ["SetCompressorTypeToLZ4"],
    "raw": ["SetCompressorTypeToNone", "EncodeAppendedDataOff"],
}
LEGACY_FORMS = {"binary": ["SetFileTypeToBinary"], "text": []}


def scan():
    z, y, x = np.ogrid[:192, :256, :256]
    values = 1000 * np.sin(x / 20) * np.cos(y / 30 + z / 25) + np.random.default_rng(1).integers(0, 30, (192, 256, 256))
    image = vtk.vtkImageData(dimensions=(256, 256, 192))
    image.GetPointData().SetScalars(numpy_to_vtk(values.astype("int16").ravel(), deep=True))
    return image


def fluid():
    cloud = vtk.vtkPointSource(number_of_points=500_000)()
    cloud.GetPointData().SetVectors(cloud.GetPoints().GetData())
    return vtk.vtkAppendFilter()(cloud)


def read_with_vtk(kind, path):
    reader = getattr(vtk, f"vtk{kind}Reader")()
    reader.SetFileName(str(path))
    reader.Update()
    assert reader.GetOutput().GetNumberOfPoints()


def run(bench):
    bench.section("Reading VTK, OFF and 3MF files")
    ball = vtk.vtkSphereSource(theta_resolution=1000, phi_resolution=502)()
    image = scan()
    cases = [
        ("256×256×192 int16", image, "XMLImageData", "vti", XML_FORMS),
        ("256×256×192 int16", image, "StructuredPoints", "vtk", {"binary": LEGACY_FORMS["binary"]}),
        ("A million triangles", ball, "XMLPolyData", "vtp", {"zlib": [], "raw": XML_FORMS["raw"]}),
        ("A million triangles", ball, "PolyData", "vtk", LEGACY_FORMS),
        ("500,000 particles", fluid(), "XMLUnstructuredGrid", "vtu", {"zlib": []}),
    ]
    with bench.folder() as folder:

        def compare(work, path, peer, read):
            ours, theirs = medians(partial(read_ms, bench, path), timed(read), rounds=3)
            bench.faster(work, ours, peer, theirs, at_least=1)

        for work, data, kind, extension, forms in cases:
            for form, settings in forms.items():
                path, writer = folder / f"data.{extension}", getattr(vtk, f"vtk{kind}Writer")()
                writer.SetInputData(data)
                writer.SetFileName(str(path))
                for setting in settings:
                    getattr(writer, setting)()
                writer.Write()
                compare(f"{work}, `.{extension}`, {form}", path, "VTK", partial(read_with_vtk, kind, path))
        for extension in ("off", "3mf"):
            path = folder / f"ball.{extension}"
            trimesh.creation.icosphere(6).export(path)
            compare(f"81,920 triangles, `.{extension}`", path, "trimesh", partial(trimesh.load, path, process=False))
