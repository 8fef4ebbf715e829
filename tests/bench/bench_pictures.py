"""Pictures of meshes, beside VTK's meshing, off-screen render and PNG writer."""

import os
from urllib.parse import urlencode

from harness import BENCHMARK_TERRAIN, curl, job_stats, medians, timed

os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkEGLRenderWindow")

import vtk  # noqa: E402
from vtk.util.numpy_support import numpy_to_vtk  # noqa: E402

from daemon import query  # noqa: E402
from meshes import read_nrrd  # noqa: E402

TERRAIN = {**BENCHMARK_TERRAIN, "size": [256, 128, 256], "ground_height": 64}
CASES = [
    ("Terrain, 256×128×256, 1280×720", TERRAIN, 3.5),
    ("The same at 3840×2160", {**TERRAIN, "width": 3840, "height": 2160}, None),
    ("Terrain, 512×128×512", {**TERRAIN, "size": [512, 128, 512]}, None),
    ("A block of caves, 256³", {**BENCHMARK_TERRAIN, "noise_scale": 1 / 24, "height_penalty": 0}, None),
]


def surface_of(values, level):
    grid = vtk.vtkImageData()
    grid.SetDimensions(values.shape[::-1])
    grid.GetPointData().SetScalars(numpy_to_vtk(values.ravel(), deep=True))
    surface = vtk.vtkFlyingEdges3D(compute_normals=True, compute_scalars=False)
    surface.SetInputData(grid)
    surface.SetValue(0, level)
    return surface


def window_on(surface, params):
    """An off-screen window with VTK's default multisampling, and our camera."""
    mapper = vtk.vtkPolyDataMapper()
    mapper.SetInputConnection(surface.GetOutputPort())
    renderer = vtk.vtkRenderer()
    renderer.AddActor(vtk.vtkActor(mapper=mapper))
    camera = vtk.vtkCamera(position=params["eye"], focal_point=params["target"], view_angle=params["fov"])
    renderer.SetActiveCamera(camera)
    renderer.ResetCameraClippingRange()
    window = vtk.vtkRenderWindow(off_screen_rendering=True, size=(params["width"], params["height"]))
    window.AddRenderer(renderer)
    return window


def vtk_picture(daemon, params, path):
    """A function that takes VTK from the ready grid to a PNG file."""
    job = daemon.job("terrain", ["nrrd", "png"], **params)
    surface = surface_of(read_nrrd(daemon.files(job, "nrrd")[0])[1], job["params"]["surface_level"])
    window = window_on(surface, job["params"])
    capture = vtk.vtkWindowToImageFilter(should_rerender=False, read_front_buffer=False)
    capture.SetInput(window)
    writer = vtk.vtkPNGWriter(file_name=str(path))
    writer.SetInputConnection(capture.GetOutputPort())

    def take():
        surface.Modified()
        window.Render()
        capture.Modified()
        writer.Write()

    return take


def request(daemon, params):
    return lambda: curl(f"{daemon.url}/v1/run/terrain.png?{urlencode(query(params))}")


def run(bench):
    bench.section("Pictures of meshes")
    with bench.daemon() as daemon, bench.folder() as folder:
        for work, params, target in CASES:
            peer = timed(vtk_picture(daemon, params, folder / "vtk.png"))
            ours, theirs = medians(request(daemon, params), peer, rounds=9 if target else 3)
            triangles = job_stats(daemon, "terrain", ["glb"], **params)["triangles"]
            bench.faster(
                f"{work} ({triangles:,} triangles), whole request", ours, "VTK from the ready grid", theirs, target
            )

        one, *more = medians(*(request(daemon, {**TERRAIN, "samples": n}) for n in (1, 4, 16)), rounds=5)
        for samples, ours in zip((4, 16), more, strict=True):
            bench.within(f"Terrain PNG, `samples` {samples}", ours, "`samples` 1", one)
