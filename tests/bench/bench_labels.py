"""From an array of labels to smooth bodies, beside vtkSurfaceNets3D in the same process."""

import json

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkSurfaceNets3D

import isoforge
from daemon import INPUTS
from harness import medians, timed
from meshes import Mesh

SIZE, LABELS = 256, 50


def balls():
    """Each covers those before it, so many touch, and some are left as slivers."""
    random, values = np.random.default_rng(1), np.zeros((SIZE,) * 3, "u1")
    z, y, x = np.ogrid[:SIZE, :SIZE, :SIZE]
    for label in range(1, LABELS + 1):
        radius = random.uniform(5, 36)
        a, b, c = random.uniform(radius, SIZE - radius, 3)
        values[(x - a) ** 2 + (y - b) ** 2 < radius**2 - (z - c) ** 2] = label
    return values


def with_vtk(values, labels=LABELS):
    image = vtkImageData()
    image.SetDimensions(*values.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(values.ravel()))
    nets = vtkSurfaceNets3D()
    nets.SetInputData(image)
    nets.GenerateLabels(labels, 1, labels)
    nets.Update()
    return nets.GetOutput()


def worst_volume_error(mesh, values):
    """In percent. The bodies follow each other in the order of their labels, each in its own colour."""
    colors = mesh.colors.view("u4").ravel()[mesh.faces[:, 0]]
    bodies = np.split(mesh.faces, np.flatnonzero(np.diff(colors)) + 1)
    voxels = [count for count in np.bincount(values.ravel())[1:] if count]
    volumes = [Mesh(mesh.vertices, faces).volume() for faces in bodies]
    return 100 * max(abs(volume / count - 1) for volume, count in zip(volumes, voxels, strict=True) if count >= 400)


def run(bench):
    bench.section("Label maps")
    context, values = isoforge.Context(threads=bench.threads), balls()
    ours, theirs = medians(timed(lambda: context.volume(values).mesh()), timed(lambda: with_vtk(values)))
    bench.faster(f"{LABELS} labels in {SIZE}³, recognised and smoothed", ours, "vtkSurfaceNets3D", theirs, at_least=2)
    error = worst_volume_error(context.volume(values).mesh(), values)
    bench.figure("Worst error in volume, among bodies of 400 voxels or more", error, "%", at_most=3)

    name, folder = "mask_thick_slices.nrrd", INPUTS / "reported"
    mask = context.volume(folder / name).mesh()
    area = Mesh(mask.vertices, mask.faces).area() / json.loads((folder / "expected.json").read_text())[name]["area"]
    bench.figure("Error in the area of a ball masked in slices 4 apart", 100 * abs(area - 1), "%", at_most=4)
