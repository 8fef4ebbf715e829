"""What users do from a file to a file, each at two sizes, with the quickest chain of peers that does the same.

A job is a function of a folder and a size, which writes its inputs there. No peer's start or imports are timed.
"""

import ctypes
import ctypes.util
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

import nibabel
import numpy as np
import trimesh
from PIL import Image
from scipy.ndimage import gaussian_filter, zoom

import bench_labels
import liquid
from bench_finish import largest_region, windowed_sinc
from bench_morph import numpy_and_scipy, wavy_sheet
from bench_pictures import surface_of, vtk, window_on
from bent_bars import bar, bent
from harness import THREADS
from meshes import Mesh

from vtk.util.numpy_support import vtk_to_numpy  # isort: skip


@dataclass
class Job:
    kind: str
    format: str
    params: dict
    peers: str = ""
    chain: Callable[[], object] | None = None


def smooth_noise(shape, scale):
    """With a deviation of 1, and features about `scale` samples wide."""
    coarse = gaussian_filter(np.random.default_rng(len(shape)).normal(size=[side // scale + 2 for side in shape]), 0.8)
    return zoom((coarse / coarse.std()).astype("f4"), np.divide(shape, coarse.shape), order=1)


def write_scan(folder, side):
    """Bone-like struts in a grainy CT."""
    shape = side, side - 19, side + 14
    grain = np.random.default_rng(1).normal(0, 25, shape)
    nibabel.save(
        nibabel.Nifti1Image((400 * smooth_noise(shape, 12) + grain).astype("i2"), np.eye(4)), folder / "a.nii.gz"
    )
    return folder / "a.nii.gz"


def read_scan(path):
    return np.asanyarray(nibabel.load(path).dataobj).T


def simplified(points, faces, count):
    simplify = ctypes.CDLL(ctypes.util.find_library("meshoptimizer")).meshopt_simplify
    size, address = ctypes.c_size_t, ctypes.c_void_p
    simplify.restype = size
    simplify.argtypes = [address, address, size, address, size, size, size, ctypes.c_float, ctypes.c_uint, address]
    points, faces = np.ascontiguousarray(points, "f4"), np.ascontiguousarray(faces, "u4")
    kept, lock_border = np.empty(faces.size, "u4"), 1
    arrays = kept.ctypes.data, faces.ctypes.data, faces.size, points.ctypes.data, len(points), 12
    used, corners = np.unique(kept[: simplify(*arrays, 3 * count, 1, lock_border, None)], return_inverse=True)
    return trimesh.Trimesh(points[used], corners.reshape(-1, 3), process=False)


def scan_to_print(folder, side):
    path, count = write_scan(folder, side), 3 * side**2

    def chain():
        surface = surface_of(read_scan(path), 300.5)
        surface.ComputeNormalsOff()
        mesh = (surface >> largest_region() >> windowed_sinc()).update().output
        faces = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray())
        simplified(vtk_to_numpy(mesh.GetPoints().GetData()), faces, count).export(folder / "peer.stl")

    params = {"volume": path, "surface_level": 300.5, "max_pieces": 1, "smooth": 20, "max_triangles": count}
    return Job("volume", "stl", params, "nibabel, VTK, meshoptimizer, trimesh", chain)


def scan_view(path, side):
    """(parameters, a function that reads the scan into an off-screen window)"""
    view = {
        "eye": [2.6 * side, 1.5 * side, 2.2 * side],
        "target": [side / 2] * 3,
        "fov": 40,
        "width": 1280,
        "height": 720,
    }
    return {"volume": path, "surface_level": 300.5, **view}, lambda: window_on(surface_of(read_scan(path), 300.5), view)


def captured(window):
    window.Render()
    capture = vtk.vtkWindowToImageFilter(should_rerender=False, read_front_buffer=False)
    capture.SetInput(window)
    capture.Update()
    return capture.GetOutput()


def scan_to_picture(folder, side):
    params, open_window = scan_view(write_scan(folder, side), side)

    def chain():
        vtk.vtkPNGWriter(file_name=str(folder / "peer.png"), input_data=captured(open_window())).Write()

    return Job("volume", "png", params, "nibabel, VTK", chain)


def scan_to_film(folder, side):
    (params, open_window), frames = scan_view(write_scan(folder, side), side), 12
    command = f"ffmpeg -v error -y -f rawvideo -pix_fmt rgb24 -s 1280x720 -i - -preset veryfast -threads {THREADS}"

    def chain():
        window = open_window()
        with subprocess.Popen(
            [*command.split(), "-pix_fmt", "yuv420p", folder / "peer.mp4"], stdin=subprocess.PIPE
        ) as film:
            for _ in range(frames):
                window.GetRenderers().GetFirstRenderer().GetActiveCamera().Azimuth(1)
                film.stdin.write(vtk_to_numpy(captured(window).GetPointData().GetScalars()))

    return Job("volume", "mp4", {**params, "orbit": 30, "frames": frames}, "nibabel, VTK, FFmpeg", chain)


def segmentation(folder, side):
    labels = np.digitize(smooth_noise((side, side - 19, side + 14), 24), [0.3, 0.9, 1.5]).astype("u1")
    labels[labels > 0] += 3 * (np.nonzero(labels)[0] * 4 // side).astype("u1")
    nibabel.save(nibabel.Nifti1Image(labels, np.eye(4)), folder / "a.nii.gz")

    def chain():
        bodies = bench_labels.with_vtk(read_scan(folder / "a.nii.gz"), 12)
        vtk.vtkPLYWriter(file_name=str(folder / "peer.ply"), input_data=bodies).Write()

    return Job(
        "volume",
        "ply",
        {"volume": folder / "a.nii.gz", "labels": np.unique(labels)[1:].tolist()},
        "nibabel, VTK",
        chain,
    )


def heightmap(folder, side):
    heights = 8000 * smooth_noise((side, side), 48) + 500 * smooth_noise((side, side), 6) + 32768
    Image.fromarray(heights.clip(0, 65535).astype("u2")).save(folder / "a.png")
    count = side**2 // 10

    def chain():
        grid = wavy_sheet(side, 0)
        grid.positions *= side - 1
        grid.positions[:, 1] = np.asarray(Image.open(folder / "a.png")).T.ravel() * (100 / 65535)
        simplified(grid.positions, grid.triangles, count).export(folder / "peer.glb", include_normals=True)

    field = {"op": "heightmap", "image": folder / "a.png"}
    params = {"field": field, "size": [side - 1, 101, side - 1], "max_triangles": count}
    return Job("terrain", "glb", params, "Pillow, meshoptimizer, trimesh", chain)


def write_meshes(folder, *meshes):
    paths = [folder / f"{number}.obj" for number in range(len(meshes))]
    for path, mesh in zip(paths, meshes, strict=True):
        trimesh.Trimesh(mesh.positions, mesh.triangles, process=False).export(path)
    return paths


def poses(folder, rings):
    paths = write_meshes(folder, bar(rings, rings // 3), bent(bar(rings, rings // 3), 170))

    def chain():
        loaded = [trimesh.load_mesh(path, process=False) for path in paths]
        frame = numpy_and_scipy(*(Mesh(np.array(each.vertices), np.array(each.faces)) for each in loaded))
        np.save(folder / "peer.npy", [frame(share) for share in np.linspace(0, 1, 9)])

    return Job("morph", "glb", {"meshes": paths}, "trimesh, scipy", chain)


def unrelated_meshes(folder, rings):
    paths = write_meshes(folder, bent(bar(rings, rings // 3), 170), bent(bar(rings + 7, rings // 4), 40))
    return Job("morph", "glb", {"meshes": paths})


def write_pool(folder, side):
    points = liquid.shaken(liquid.block(side, side // 4, side))
    points[:, 1] *= 1 + 0.1 * np.cos(points[:, 0] * 12 / side)
    np.save(folder / "a.npy", liquid.as_records(points, points))
    return folder / "a.npy"


def fluid_mesh(folder, side):
    return Job("metaballs", "glb", {"particles": write_pool(folder, side), "attributes": ["velocity"]})


def fluid_picture(folder, side):
    return Job("metaballs", "png", {"particles": write_pool(folder, side), "material": "water"})


def horizon(folder, distance):
    return Job("terrain", "png", {"preset": "coast", "view_distance": distance})


# What each is called at a size, and the sizes.
JOBS = {
    scan_to_print: ("A {}³ CT: its largest piece, smoothed and simplified, as STL", (77, 251)),
    scan_to_picture: ("A {}³ CT as a PNG", (77, 251)),
    scan_to_film: ("A {}³ CT as 12 frames of MP4", (77, 171)),
    segmentation: ("A {}³ label map as PLY", (77, 251)),
    heightmap: ("A {}² heightmap as a simplified GLB", (211, 1201)),
    poses: ("Poses of {} rings that bend, as a GLB", (70, 410)),
    unrelated_meshes: ("Unrelated meshes of {} rings, as a GLB", (70, 410)),
    fluid_mesh: ("A pool {} particles wide, as a GLB with velocities", (37, 131)),
    fluid_picture: ("A pool {} particles wide, as a PNG of water", (37, 131)),
    horizon: ("`coast` to {} cells, as a PNG", (700, 9000)),
}
