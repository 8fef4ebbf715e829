"""Makes textured_morph.jpg, and the models in it. Run it in an empty folder, with the package isoforge at hand."""

import numpy as np
from PIL import Image, ImageDraw

import isoforge

RANDOM = np.random.default_rng(4)
U, V = np.meshgrid(np.linspace(0, 1, 1024), np.linspace(1, 0, 1024))


def save_model(name, surface, texture, columns=96, rows=64):
    """`surface` takes u and v, from 0 to 1, to x, y and z."""
    u, v = np.meshgrid(np.linspace(0, 1, columns + 1), np.linspace(0, 1, rows + 1))
    points = np.stack(surface(u, v), -1).reshape(-1, 3).round(6)
    a = np.arange(1, u.size + 1).reshape(u.shape)
    quads = np.stack([a[:-1, :-1], a[:-1, 1:], a[1:, 1:], a[1:, :-1]], -1).reshape(-1, 4)
    with open(f"{name}.obj", "w") as file:
        file.write(f"mtllib {name}.mtl\nusemtl skin\n")
        np.savetxt(file, points, "v %f %f %f")
        np.savetxt(file, np.c_[u.ravel(), v.ravel()], "vt %f %f")
        np.savetxt(file, quads.repeat(2, axis=1), "f" + " %d/%d" * 4)
    with open(f"{name}.mtl", "w") as file:
        file.write(f"newmtl skin\nmap_Kd {name}.png\n")
    texture.save(f"{name}.png")
    return f"{name}.obj"


def painted(ground, *layers):
    """Each layer is a mask and a colour."""
    pixels = np.full((*U.shape, 3), ground, "u1")
    for mask, color in layers:
        pixels[mask] = color
    return Image.fromarray(pixels)


def snake(curl):
    def surface(u, v):
        along = (1 - np.cos(np.pi * v)) / 2
        radius = np.sqrt(np.sin(np.pi * along**1.6)) * (0.035 + 0.045 * along)
        heading = curl * (1 - along) ** 1.3 + 0.5 * np.sin(9 * along) * (curl == 0)
        spine = np.cumsum(1j * np.exp(-1j * heading) * np.gradient(along, axis=0), axis=0) * 1.5
        flat = spine - spine.mean() + radius * np.cos(2 * np.pi * u) * np.exp(-1j * heading)
        return flat.real, flat.imag, -radius * np.sin(2 * np.pi * u)

    return surface


def snake_skin():
    along = (1 - np.cos(np.pi * V)) / 2
    band = (along * 6.2 + 0.05 * np.abs(U * 20 % 2 - 1)) % 1
    eyes = [np.hypot((U - side) * 0.4, (along - 0.955) * 1.5) for side in (0.66, 0.84)]
    layers = [(band < 0.5, (250, 225, 150)), (np.abs(band - 0.25) < 0.15, (35, 32, 38))]
    layers += [(eye < size, color) for eye in eyes for size, color in ((0.022, (255, 255, 255)), (0.012, (0, 0, 0)))]
    return painted((225, 60, 40), *layers)


def doughnut(u, v):
    ring = 0.68 - 0.32 * np.cos(2 * np.pi * v)
    return ring * np.cos(2 * np.pi * u), -0.3 * np.sin(2 * np.pi * v), -ring * np.sin(2 * np.pi * u)


def icing():
    edge = 0.52 + 0.025 * np.sin(18 * np.pi * U) + 0.015 * np.sin(46 * np.pi * U)
    image = painted((222, 165, 95), ((edge < V) & (V < 0.96), (250, 120, 170)))
    pen, colors = ImageDraw.Draw(image), ["white", "#ffe040", "#40c0ff", "#60e080"]
    for i, (x, y, angle) in enumerate(RANDOM.uniform([15, 90, 0], [1009, 410, np.pi], (110, 3))):
        dx, dy = 9 * np.cos(angle), 19 * np.sin(angle)
        pen.line([x - dx, y - dy, x + dx, y + dy], colors[i % 4], 10)
    return image


def melon(u, v):
    girth = 0.74 * np.sin(np.pi * v)
    return -np.cos(np.pi * v), girth * np.sin(2 * np.pi * u), girth * np.cos(2 * np.pi * u)


def rind():
    stripes = np.sin(24 * np.pi * U + 0.5 * np.sin(60 * V) + 0.35 * np.sin(137 * V + 44 * U))
    return painted((140, 195, 95), (stripes > 0, (25, 100, 45)))


def main():
    snakes = [save_model(name, snake(curl), snake_skin(), 48, 240) for name, curl in (("long", 0), ("curled", 6))]
    snacks = [save_model("doughnut", doughnut, icing()), save_model("melon", melon, rind(), 80)]
    rows = [
        isoforge.morph(meshes=snakes, eye=(0.5, 0.3, 2.7), target=(0, 0.03, 0), fov=31),
        isoforge.morph(meshes=snacks, resolution=256, eye=(1.2, 2.3, 3.2), target=(0, -0.03, 0), fov=34),
    ]
    look = {"width": 256, "height": 256, "samples": 16, "background": "#22262e"}
    sheet = np.vstack([np.hstack([row.picture(time=time / 2, **look) for time in range(5)]) for row in rows])
    Image.fromarray(sheet[..., :3]).save("textured_morph.jpg", quality=90, subsampling=0)


if __name__ == "__main__":
    main()
