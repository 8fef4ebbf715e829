"""Volumes and images agree with VTK, nibabel, NumPy, tifffile and Pillow on the files that those write."""

import io
import itertools
import re
import zipfile

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkIOImage import vtkMetaImageWriter, vtkNIFTIImageWriter, vtkTIFFWriter

from daemon import problem
from meshes import read_nrrd

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
TURNED = np.array([[0, -1.6, 1.8, 10], [0.5, 0, 0, -20], [0, 1.2, 2.4, 30], [0, 0, 0, 1]])
MIRRORED = TURNED @ np.diag([1, 1, -1, 1])


def noise(dtype, shape=(5, 18, 21)):
    """Values over the type's whole range."""
    dtype, chance = np.dtype(dtype), np.random.default_rng(1)
    if dtype.kind in "bf":
        return (chance.normal(size=shape) * 100 if dtype.kind == "f" else chance.random(shape) < 0.5).astype(dtype)
    return chance.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype.newbyteorder("=")).astype(dtype)


def upload_folder(daemon, folder):
    """Uploads the folder's one file, or a zip of several, and empties it."""
    paths, archive = list(folder.iterdir()), io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for path in paths:
            writer.write(path, path.name)
    asset = daemon.upload(paths[0] if len(paths) == 1 else archive.getvalue())
    for path in paths:
        path.unlink()
    return asset


def assert_holds(daemon, asset, values, affine):
    """`values` are indexed with the file's fastest axis last, and `affine` places them with that axis first."""
    assert asset["range"] == pytest.approx([float(values.min()), float(values.max())], rel=1e-6)
    fields, found = read_nrrd(daemon.run("volume.nrrd", volume=asset["id"], surface_level=asset["range"][0]))
    np.testing.assert_allclose(found, values.astype("f4"), rtol=1e-6)
    vectors = re.findall(r"\((.*?)\)", fields["space directions"] + fields["space origin"])
    np.testing.assert_allclose(np.array([vector.split(",") for vector in vectors], float).T, affine[:3], atol=1e-5)


def scaling(*spacing):
    return np.diag([*spacing, 1.0])


@pytest.mark.parametrize("dtype", TYPES)
def test_nifti(daemon, tmp_path, dtype):
    values = noise(dtype)
    kinds = [(nibabel.Nifti1Image, "a.nii"), (nibabel.Nifti2Image, "a.nii.gz")]
    kinds += [(nibabel.Nifti1Pair, "a.hdr.gz"), (nibabel.Nifti2Pair, "a.hdr")]
    for (kind, name), order in itertools.product(kinds, "<>"):
        kind(values.T, TURNED, kind.header_class(endianness=order), dtype=dtype).to_filename(tmp_path / name)
        assert_holds(daemon, upload_folder(daemon, tmp_path), values, TURNED)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("affine", [TURNED, MIRRORED, scaling(-1, -2, 3), scaling(-1, 2, 3)])
def test_nifti_qform_counts_unless_there_is_an_sform(daemon, kind, affine):
    image = kind(noise("i2").T, None)
    image.set_qform(affine, 1)
    image.header.set_xyzt_units("micron", "sec")
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"moves the samples"))
    asset = daemon.upload(image.to_bytes())
    assert_holds(daemon, asset, noise("i2"), affine)
    assert asset["space"] == {"up": [0, 0, 1], "front": [0, 1, 0], "metres_per_unit": 1e-6}
    image.set_sform(scaling(4, 5, 6), 2)
    assert_holds(daemon, daemon.upload(image.to_bytes()), noise("i2"), scaling(4, 5, 6))


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4"])
def test_nifti_slope_and_time(daemon, dtype):
    file = nibabel.Nifti1Image(noise("f8", (3, 5, 6, 7)).T, TURNED, dtype=dtype).to_bytes()
    asset = daemon.upload(file)
    assert asset["frames"] == 3
    assert_holds(daemon, asset, nibabel.Nifti1Image.from_bytes(file).get_fdata().T[0], TURNED)


def test_analyze(daemon, tmp_path):
    nibabel.AnalyzeImage(noise("i2").T, scaling(1, 2, 3)).to_filename(tmp_path / "a.hdr")
    asset = upload_folder(daemon, tmp_path)
    assert_holds(daemon, asset, noise("i2"), scaling(1, 2, 3))
    assert "space" not in asset


def write_with_vtk(writer, path, values):
    image = vtkImageData(dimensions=values.shape[::-1], spacing=(0.5, 2, 3))
    image.GetPointData().SetScalars(numpy_to_vtk(values.ravel(), deep=True))
    writer.SetInputData(image)
    writer.SetFileName(str(path))
    writer.Write()


@pytest.mark.parametrize("dtype", [dtype for dtype in TYPES if dtype not in ("i8", "u8")])
def test_vtk_metaimage_and_nifti(daemon, tmp_path, dtype):
    writers = [(vtkMetaImageWriter(compression=on), name) for on in (False, True) for name in ("a.mha", "a.mhd")]
    writers += [(vtkNIFTIImageWriter(), name) for name in ("a.nii", "a.nii.gz", "a.img")]
    for writer, name in writers:
        write_with_vtk(writer, tmp_path / name, noise(dtype))
        assert_holds(daemon, upload_folder(daemon, tmp_path), noise(dtype), scaling(0.5, 2, 3))


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("compression", ["NoCompression", "PackBits", "Deflate"])
def test_vtk_tiff(daemon, tmp_path, dtype, compression):
    writer = vtkTIFFWriter()
    getattr(writer, f"SetCompressionTo{compression}")()
    write_with_vtk(writer, tmp_path / "a.tif", noise(dtype))
    assert_holds(daemon, daemon.upload(tmp_path / "a.tif"), tifffile.imread(tmp_path / "a.tif"), np.eye(4))


@pytest.mark.parametrize("dtype", [*TYPES, "f2", "?"])
def test_npy(daemon, dtype):
    for order, layout, version in zip("<><>", "CCFF", [(1, 0), (2, 0), (3, 0), (1, 0)], strict=True):
        for shape in [(5, 6, 7), (2, 5, 6, 7)]:
            values, file = np.asarray(noise(order + dtype, shape), order=layout), io.BytesIO()
            np.lib.format.write_array(file, values, version)
            asset, first = daemon.upload(file.getvalue()), values.reshape(-1, 5, 6, 7)[0]
            assert (asset["bounds"], asset.get("frames", 1)) == ([[0, 0, 0], [4, 5, 6]], len(shape) - 2)
            assert_holds(daemon, asset, *((first, np.eye(4)[[2, 1, 0, 3]]) if layout == "C" else (first.T, np.eye(4))))


def tiff(values, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, **{"photometric": "minisblack", **options})
    return file.getvalue()


@pytest.mark.parametrize("dtype", [*TYPES, "f2", "?"])
def test_tiff_stack(daemon, dtype):
    ways = [{}, {"byteorder": ">", "bigtiff": True}, {"tile": (16, 16), "byteorder": ">"}]
    ways += [{"rowsperstrip": 4, "compression": "lzma", "metadata": None}] if dtype != "?" else []
    ways += [{"compression": "zlib", "predictor": True}] if dtype in TYPES[:6] else []
    for options in ways:
        assert_holds(daemon, daemon.upload(tiff(noise(dtype), **options)), noise(dtype), np.eye(4))


@pytest.mark.parametrize("options", [{}, {"truncate": True}, {"compression": "zlib"}])
def test_imagej_stack(daemon, options):
    values, metadata = noise("u2", (2, 5, 6, 7)), {"axes": "TZYX", "spacing": 3, "unit": "micron"}
    asset = daemon.upload(tiff(values, imagej=True, resolution=(2, 4), metadata=metadata, **options))
    assert (asset["frames"], asset["space"]) == (2, {"metres_per_unit": 1e-6})
    assert_holds(daemon, asset, values[0], scaling(0.5, 0.25, 3))
    assert_holds(daemon, daemon.upload(tiff(values[0], imagej=True, **options)), values[0], np.eye(4))


@pytest.mark.parametrize("axes", ["TZYX", "ZTYX"])
def test_ome_and_shaped_stacks(daemon, axes):
    values = noise("u2", (2, 5, 6, 7))
    stored = values if axes == "TZYX" else values.swapaxes(0, 1)
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 3000, "PhysicalSizeZUnit": "nm"}
    asset = daemon.upload(tiff(stored, ome=True, metadata={"axes": axes, **sizes}))
    assert (asset["frames"], asset["space"]) == (2, {"metres_per_unit": 1e-6})
    assert_holds(daemon, asset, values[0], scaling(0.5, 0.25, 3))
    assert_holds(daemon, daemon.upload(tiff(stored, metadata={"axes": axes})), values[0], np.eye(4))


def test_pages_appended_one_by_one_are_a_stack_without_their_thumbnails(daemon):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        for page in noise("u1"):
            writer.write(page)
            writer.write(page[::2, ::2], subfiletype=1)
    assert_holds(daemon, daemon.upload(file.getvalue()), noise("u1"), np.eye(4))


def test_a_stack_that_is_no_volume_is_refused(daemon):
    whole = tiff(noise("u1"), compression="zlib", metadata=None)
    for file, words in [
        (tiff(noise("u1", (5, 2, 6, 7)), imagej=True, metadata={"axes": "ZCYX"}), "2 channels"),
        (tiff(noise("u1", (5, 6, 7, 3)), photometric="rgb"), "greyscale"),
        (tiff(noise("f4").astype("c8")), "integers or floats"),
        (whole[: len(whole) // 2], "cannot be read"),
    ]:
        assert words in problem(daemon.post("/v1/assets", data=file))["detail"]


def assert_image(daemon, file, pixels):
    asset = daemon.upload(file)
    assert [asset[key] for key in ("type", "size", "range")] == ["image", [21, 18], [pixels.min(), pixels.max()]]


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"])
def test_pillow_images(daemon, mode):
    colours = noise("u1", (18, 21, 3)) // 2 + 40
    image = Image.fromarray(noise("u2")[0]) if mode == "I;16" else Image.fromarray(colours).convert(mode)
    ways = [("PNG", {})] + [("TIFF", {"compression": "tiff_lzw"})] * (mode != "1")
    ways += [("JPEG", {}), ("JPEG", {"progressive": True})] * (mode in ("L", "RGB"))
    for name, options in ways:
        file = io.BytesIO()
        image.save(file, name, **options)
        again = Image.open(file)
        assert_image(daemon, file.getvalue(), np.array(again if mode == "I;16" else again.convert("RGB")))


def test_planar_tiled_colours_leave_alpha_out_of_the_range(daemon):
    planes = noise("f4", (4, 18, 21)) * np.array([1, 1, 1, 9], "f4")[:, None, None]
    assert_image(daemon, tiff(planes, photometric="rgb", planarconfig="separate", tile=(16, 16)), planes[:3])
