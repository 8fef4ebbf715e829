"""What a scene gives: meshes and pictures."""

from __future__ import annotations

import struct
import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


@dataclass(eq=False, repr=False)
class Mesh:
    """Triangles, counter-clockwise from outside. The arrays are yours to change."""

    vertices: NDArray[np.floating[Any]]
    """(n, 3) float32; float64 where the mesh lies so far out that float32 would collapse it."""
    faces: NDArray[np.int32]
    """(m, 3) vertex numbers."""
    normals: NDArray[np.float32]
    """(n, 3), of unit length."""
    colors: NDArray[np.uint8] | None = None
    """(n, 4) sRGB and alpha, where the surface has colours. Terrain's need `vertex_colors=True`."""
    uvs: NDArray[np.float32] | None = None
    """(n, 2), where the input had them, and no seams."""
    attributes: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    """(n,) or (n, components), for each particle array in the parameter `attributes`."""

    def __repr__(self) -> str:
        return f"<isoforge.Mesh of {len(self.vertices):,} vertices and {len(self.faces):,} faces>"


@dataclass(eq=False, repr=False)
class Hits:
    """Points on terrain's full-detail mesh, one for each height or ray that was asked for."""

    positions: NDArray[np.float64]
    """(n, 3), in world cells; NaN where nothing was hit."""
    normals: NDArray[np.float32]
    """(n, 3), of unit length and away from the solid side; NaN where nothing was hit."""
    materials: NDArray[np.str_]
    """(n,) names, such as "grass"; "" where nothing was hit."""

    @property
    def found(self) -> NDArray[np.bool_]:
        """(n,), true where something was hit."""
        found: NDArray[np.bool_] = ~np.isnan(self.positions[:, 0])
        return found

    def __repr__(self) -> str:
        return f"<isoforge.Hits: {self.found.sum():,} of {len(self.positions):,}>"


class Picture(np.ndarray):  # type: ignore[type-arg]
    """A (height, width, 4) uint8 array of sRGB and alpha, with rows from the top, that shows in a notebook."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """What is computed from a picture is a plain array, or a number."""
        return array[()] if array.ndim == 0 else array.view(np.ndarray)

    def _repr_png_(self) -> bytes | None:
        if self.dtype != np.uint8 or self.ndim != 3 or self.shape[2] not in (3, 4) or not self.size:
            return None
        height, width, channels = self.shape
        header = struct.pack(">IIBB3x", width, height, 8, 2 if channels == 3 else 6)
        rows = np.pad(self.reshape(height, -1), ((0, 0), (1, 0)))  # Each starts with its filter: none.
        chunks = b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes(), 1), b"IEND"
        return PNG_SIGNATURE + b"".join(
            struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
        )
