"""Reads the pictures that the daemon makes."""

import io

import numpy as np
from PIL import Image


def pixels(data, mode="RGBA"):
    """Indexed [row, column, channel], as signed numbers so that differences do not wrap."""
    return np.asarray(Image.open(io.BytesIO(data)).convert(mode)).astype(int)
