"""Pictures of meshes, against rays traced here in double precision."""

import numpy as np
import pytest

from meshes import read_glb, read_pfm, write_nrrd
from pictures import pixels

SMALL = {"width": 96, "height": 64}
LAND = {"size": [48, 32, 48], "ground_height": 16, "noise_scale": 0.05, "height_penalty": 0.03}


def blob(daemon, scale=1, origin=0):
    """Parameters for a dented ball, 11 × `scale` across, in a volume whose corner is at `origin`."""
    z, y, x = np.mgrid[-7:8, -7:8, -7:8]
    values = 5 - np.sqrt(x * x + y * y + z * z) + 0.8 * np.sin(x) * np.cos(y + z / 2)
    axes = f"space directions: ({scale},0,0) (0,{scale},0) (0,0,{scale})"
    nrrd = write_nrrd(values, "space dimension: 3", axes, f"space origin: ({origin},{origin},{origin})")
    return {"volume": daemon.upload(nrrd, "blob.nrrd")["id"], "surface_level": 0}


def trace(mesh, eye, target, fov, width, height):
    """Depth through each pixel's centre, by testing every ray against every triangle."""
    forward = np.subtract(target, eye) / np.linalg.norm(np.subtract(target, eye))
    right = np.cross(forward, [0, 1, 0])
    right /= np.linalg.norm(right)
    pixel = 2 * np.tan(np.radians(fov) / 2) / height
    across = (np.arange(width) + 0.5 - width / 2)[:, None] * pixel * right
    a, b, c = (mesh.corners - eye).transpose(1, 0, 2)
    normal = np.cross(b - a, c - a)
    depth = np.zeros((height, width))
    for row in range(height):
        rays = forward + across + (height / 2 - row - 0.5) * pixel * np.cross(right, forward)
        facing = rays @ normal.T
        with np.errstate(divide="ignore", invalid="ignore"):
            u, v = rays @ np.cross(c, a).T / facing, rays @ np.cross(a, b).T / facing
            t = np.sum(a * normal, axis=1) / facing
        nearest = np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0), t, np.inf).min(axis=1)
        depth[row] = np.where(np.isfinite(nearest), nearest, 0)
    return depth


def assert_depth_is_true(daemon, kind, shape, eye, target, samples=4):
    camera = {"eye": list(eye), "target": list(target), "fov": 60, **SMALL}
    expected = trace(read_glb(daemon.run(f"{kind}.glb", **shape)), **camera)
    depth = read_pfm(daemon.run(f"{kind}.pfm", **shape, **camera, samples=samples))
    both = (expected > 0) & (depth > 0)
    assert both.mean() > 0.1
    assert np.count_nonzero((expected > 0) != (depth > 0)) <= 3
    # OpenGL snaps corners to 1/256 of a pixel, which shows on a surface that is seen edge on.
    errors = np.abs(depth[both] / expected[both] - 1)
    assert np.median(errors) < 2e-5
    assert np.quantile(errors, 0.99) < 1e-3


@pytest.mark.parametrize(("scale", "origin"), [(1, 0), (1e-9, 0), (1e9, 0), (1e-3, -0.5), (1, 1e9)])
@pytest.mark.parametrize("eye", [(15, 13, 19), (7.5, 6, 8)], ids=["outside", "inside"])
def test_depth_is_true_at_any_scale_and_place(daemon, scale, origin, eye):
    eye, target = origin + scale * np.array(eye, float), origin + scale * np.full(3, 7.0)
    assert_depth_is_true(daemon, "volume", blob(daemon, scale, origin), eye, target)


@pytest.mark.parametrize("samples", [1, 16])
def test_terrain_depth_is_that_of_its_mesh_whatever_the_samples(daemon, samples):
    assert_depth_is_true(daemon, "terrain", {**LAND, "size": [20, 32, 20]}, (24, 30, 28), (10, 14, 10), samples)


def test_one_sample_covers_exactly_the_pixels_that_have_depth(daemon):
    for kind, shape in (("volume", blob(daemon)), ("terrain", LAND)):
        params = {**shape, **SMALL, "samples": 1, "background": "transparent"}
        alpha = pixels(daemon.run(f"{kind}.png", **params))[..., 3]
        assert alpha.any()
        assert np.array_equal(alpha, 255 * (read_pfm(daemon.run(f"{kind}.pfm", **params)) > 0))


@pytest.mark.parametrize("samples", [4, 16])
def test_alpha_is_straight_and_measures_coverage(daemon, samples):
    params = {**blob(daemon), **SMALL, "samples": samples, "color": "#e08030"}
    clear = pixels(daemon.run("volume.png", **params, background="transparent"))
    alpha = clear[..., 3:] / 255
    edge = (alpha[..., 0] > 0.1) & (alpha[..., 0] < 0.9)
    assert edge.sum() > 30

    fine = read_pfm(daemon.run("volume.pfm", **{**params, "width": 96 * 8, "height": 64 * 8})) > 0
    coverage = fine.reshape(64, 8, 96, 8).mean(axis=(1, 3))
    assert np.abs(coverage - alpha[..., 0])[edge].mean() < (0.18 if samples == 4 else 0.1)

    # Edges are smoothed by contrast, so they differ a little between backgrounds; premultiplied ones would be dark.
    on_white = pixels(daemon.run("volume.png", **params, background="white"))
    assert abs((clear[..., :3] * alpha + 255 * (1 - alpha) - on_white[..., :3])[edge].mean()) < 5


def test_the_users_colours_are_kept(daemon):
    for kind, shape in (("volume", blob(daemon)), ("terrain", LAND)):
        for background, expected in (("#123456", [0x12, 0x34, 0x56, 255]), ("#fedcba10", [0xFE, 0xDC, 0xBA, 0x10])):
            image = pixels(daemon.run(f"{kind}.png", **shape, **SMALL, background=background, color="#ff0000"))
            assert image[0, 0].tolist() == expected
            red, green, blue, _ = np.median(image[(image != expected).any(axis=2)], axis=0)
            assert red > 100 + max(green, blue)


@pytest.mark.parametrize(("width", "height"), [(96, 64), (40, 120), (200, 30)])
def test_the_camera_frames_the_whole_surface(daemon, width, height):
    for kind, shape in (("volume", blob(daemon)), ("terrain", LAND)):
        covered = read_pfm(daemon.run(f"{kind}.pfm", **shape, width=width, height=height)) > 0
        assert not covered[[0, -1]].any() and not covered[:, [0, -1]].any()
        assert max(covered.any(axis=0).mean(), covered.any(axis=1).mean()) > 0.35


@pytest.mark.parametrize(("sign", "closed"), [(1, False), (-1, False), (1, True)])
def test_the_camera_closes_in_on_a_small_surface_in_a_large_volume(daemon, sign, closed):
    """A ball with a whisker one sample thick, off centre in a slanted grid. With a sign of -1 it is a hollow."""
    z, y, x = np.mgrid[:70, :100, :130]
    solid = (np.hypot(np.hypot(x - 100, y - 30), z - 20) < 9) | ((x == 101) & (z == 19) & (y > 30) & (y < 71))
    place = ["space dimension: 3", "space directions: (-1,0.2,0) (0,1,0.3) (0,0,1.5)", "space origin: (1e7,0,0)"]
    volume = daemon.upload(write_nrrd(sign * (solid - 0.5), *place), "whisker.nrrd")["id"]
    covered = read_pfm(daemon.run("volume.pfm", volume=volume, closed=closed, width=320, height=240)) > 0
    assert not covered[[0, -1]].any() and not covered[:, [0, -1]].any()
    assert np.ptp(np.flatnonzero(covered.any(axis=1))) > 0.75 * 240


def test_the_inside_of_a_surface_is_lit(daemon):
    image = pixels(daemon.run("volume.png", **blob(daemon), **SMALL, eye=[7, 7, 8], target=[7, 7, 0], color="white"))
    assert np.median(image[..., :3]) > 100


def test_the_largest_and_smallest_pictures(daemon):
    shape = {**blob(daemon), "eye": [7, 7, 8], "target": [7, 7, 0], "fov": 0.2, "background": "transparent"}
    for width, height in ((8192, 16), (16, 8192), (1, 1)):
        image = pixels(daemon.run("volume.png", **shape, width=width, height=height))
        assert image.shape == (height, width, 4)
        assert (image[..., 3] == 255).all()


def test_scrolling_land_keeps_its_colours(daemon):
    """A camera that goes back as far as the window has gone on sees the same ground, patterns and shadows."""
    params = {**LAND, **SMALL, "size": [160, 32, 160], "scroll": True, "scroll_direction": [1, 0, 0], "scroll_speed": 1}

    def seen(time):
        return pixels(
            daemon.run("terrain.png", **params, time=time, eye=[80 - time, 50, 90], target=[80 - time, 0, 80])
        )

    first = seen(0)
    assert first[..., :3].std() > 10
    for time in (0.5, 7, 13.25):
        assert np.abs(seen(time) - first).mean() < 0.2


@pytest.mark.parametrize("eye", [[90, 60, 100], [-50, 50, -40], [70, -50, 90]])
def test_cut_sides_look_as_a_closed_window_does(daemon, eye):
    params = {**LAND, **SMALL, "ground_height": 10, "eye": eye, "target": [24, 10, 24]}
    solid = pixels(daemon.run("terrain.png", **params, closed=True))
    sheet = read_pfm(daemon.run("terrain.pfm", **params)) > 0
    sides = (read_pfm(daemon.run("terrain.pfm", **params, closed=True)) > 0) & ~sheet
    assert sides.sum() > 30
    assert np.abs(pixels(daemon.run("terrain.png", **params)) - solid)[sides].mean() < 15


def test_land_casts_shadows(daemon):
    ground = {"op": "plane", "point": [0, 8.5, 0]}
    ball = {"op": "sphere", "center": [32, 40, 64], "radius": 12}
    params = {"size": [128, 64, 128], "style": "desert", "eye": [76, 24, 30], "target": [70, 8, 31], "fov": 10, **SMALL}
    lit = pixels(daemon.run("terrain.png", **params, field=ground, preset="canyons"))
    shaded = pixels(daemon.run("terrain.png", **params, field={"op": "max", "of": [ground, ball]}, preset="canyons"))
    assert shaded[..., :3].mean() < 0.7 * lit[..., :3].mean()


@pytest.mark.parametrize("preset", ["hills", "mountains", "canyons", "caves", "islands", "highlands", "coast"])
def test_a_preset_fits_the_default_window(daemon, preset):
    for seed in range(3):
        heights = read_glb(daemon.run("terrain.glb", preset=preset, seed=seed)).positions[:, 1]
        assert np.ptp(heights) > 25
        assert np.mean((heights <= 0) | (heights >= 128)) < 0.001


def test_opengl_3_3_is_enough(start_daemon):
    old = {"MESA_GL_VERSION_OVERRIDE": "3.3", "MESA_EXTENSION_OVERRIDE": "-GL_ARB_clip_control"}
    daemon = start_daemon("--renderer", "egl", env=old)
    assert_depth_is_true(daemon, "volume", blob(daemon), (15, 13, 19), (7, 7, 7))
    for kind, shape in (("terrain", LAND), ("metaballs", {})):
        assert pixels(daemon.run(f"{kind}.png", **shape, **SMALL))[..., :3].std() > 10


NO_EGL = {"__EGL_VENDOR_LIBRARY_FILENAMES": "/nonexistent.json"}


def test_without_egl_only_sprites_fail(start_daemon):
    daemon = start_daemon(env=NO_EGL)
    problem = daemon.refusal("metaballs.png", **SMALL, mode="points")
    assert problem["status"] == 503
    assert "EGL is not available" in problem["detail"]
    assert pixels(daemon.run("terrain.png", **LAND)).std() > 0
    assert pixels(daemon.run("metaballs.png", **SMALL)).std() > 0


def test_a_broken_egl_library_is_named(start_daemon, tmp_path):
    (tmp_path / "libEGL.so.1").write_text("not a library")
    daemon = start_daemon(env={"LD_LIBRARY_PATH": str(tmp_path)})
    assert "libEGL.so.1" in daemon.refusal("metaballs.png", **SMALL, mode="points")["detail"]


def test_asking_for_egl_where_there_is_none_stops_the_daemon(start_daemon):
    with pytest.raises(AssertionError, match="EGL is not available"):
        start_daemon("--renderer", "egl", env=NO_EGL)


def test_a_studios_shadows_occlusion_and_floor_only_take_light_away(daemon):
    knot = {"time": 2, "resolution": 48, **SMALL, "samples": 1, "background": "transparent"}
    plain, shadows, full = (
        pixels(daemon.run("morph.png", **knot, lighting=name)) for name in ("plain", "shadows", "full")
    )
    for before, after in (plain, shadows), (shadows, full):
        assert (after - before).max() <= 2 and (before - after > 10).any(axis=2).mean() > 0.005
    floor = pixels(daemon.run("morph.png", **knot, ground=True, sun=[200, 50]))
    around = floor[plain[..., 3] == 0]
    assert not around[:, :3].any() and 0.02 < (around[:, 3] > 40).mean() < 0.5


def test_an_orthographic_view_keeps_sizes_at_any_depth(daemon):
    ball = {"op": "sphere", "center": [32, 32, 32], "radius": 16}
    for back in (20, 400):
        camera = {"eye": [32, 32, 32 + back], "target": [32, 32, back], "fov": 90, "projection": "orthographic"}
        depth = read_pfm(daemon.run("terrain.pfm", field=ball, size=64, width=128, height=128, **camera))
        assert abs((depth > 0).sum() / (np.pi * 32**2) - 1) < 0.01
        assert abs(depth[depth > 0].min() - (back - 16)) < 0.05


def test_pictures_agree_on_every_instruction_set(start_daemon):
    """The oracles see only the widest that this processor has. The width leaves a part of a vector in each row."""
    widest, *others = (
        start_daemon("--renderer", "cpu", env={"ISOFORGE_SIMD": level}) for level in ("", "avx2", "baseline")
    )
    scenes = [
        ("metaballs", {"count": 300}),
        ("metaballs", {"count": 300, "lighting": "plain"}),
        ("metaballs", {"count": 300, "material": "water"}),
        ("terrain", {"preset": "coast", "view_distance": 200}),
        ("morph", {"meshes": ["builtin:cube", "builtin:torus"], "resolution": 32, "time": 0.5, "ground": True}),
    ]
    for kind, params in scenes:
        expected, *rest = (
            pixels(each.run(f"{kind}.png", **params, width=157, height=91)) for each in (widest, *others)
        )
        assert expected[..., :3].std() > 10
        for picture in rest:
            assert (np.abs(picture - expected).max(axis=2) > 4).mean() < 0.005, (kind, params)
