"""Reading a scan and finding its range, in each format, beside nibabel, VTK, NumPy and tifffile."""

from functools import partial

import nibabel
import numpy as np
import tifffile
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkIOImage import vtkMetaImageReader, vtkMetaImageWriter

from harness import medians, read_ms, timed


def noisy_ball(side=256):
    z, y, x = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j, -1 : 1 : side * 1j]
    noise = np.random.default_rng(1).integers(0, 16, (side,) * 3, "i2")
    return np.where(x * x + y * y + z * z < 0.6, 1000 + noise, 0).astype("i2")


def write_nifti(path, values, slope=None):
    image = nibabel.Nifti1Image(values.T, np.eye(4))
    image.header.set_slope_inter(slope, slope and -1024)
    image.to_filename(path)


def read_nifti(path):
    return np.asanyarray(nibabel.load(path).dataobj)


def write_metaimage(path, values):
    image = vtkImageData(dimensions=values.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(values.ravel()))
    vtkMetaImageWriter(file_name=str(path), input_data=image).Write()


def read_metaimage(path):
    reader = vtkMetaImageReader(file_name=str(path))
    reader.Update()
    return vtk_to_numpy(reader.GetOutput().GetPointData().GetScalars())


FILES = {
    "plain.nii": (write_nifti, "nibabel", read_nifti),
    "scaled.nii": (partial(write_nifti, slope=1), "nibabel", read_nifti),
    "plain.nii.gz": (write_nifti, "nibabel", read_nifti),
    "zlib.mha": (write_metaimage, "VTK", read_metaimage),
    "plain.npy": (np.save, "NumPy", np.load),
    "plain.tif": (tifffile.imwrite, "tifffile", tifffile.imread),
    "zlib.tif": (partial(tifffile.imwrite, compression="zlib"), "tifffile", tifffile.imread),
}


def run(bench):
    bench.section("Reading 256³ 16-bit samples, and finding their range")

    def theirs(read, path):
        values = read(path)
        return values.min(), values.max()

    with bench.folder() as folder:
        values = noisy_ball()
        for name, (write, peer, read) in FILES.items():
            path = folder / name
            write(path, values)
            times = medians(
                partial(read_ms, bench, path, read(path).max()), timed(partial(theirs, read, path)), rounds=3
            )
            bench.faster(name, times[0], peer, times[1], at_least=1)
