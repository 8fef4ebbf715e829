"""Reads the films that the daemon makes, with FFmpeg's tools."""

import json
import subprocess
import tempfile

import numpy as np


def run_on(film, *command):
    with tempfile.NamedTemporaryFile() as file:
        file.write(film)
        file.flush()
        result = subprocess.run([file.name if word == "FILM" else word for word in command], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


def probe(film):
    """The members of its one stream, with the file's `duration`."""
    options = ["-v", "error", "-count_frames", "-show_streams", "-show_format", "-of", "json", "FILM"]
    found = json.loads(run_on(film, "ffprobe", *options))
    (stream,) = found["streams"]
    return {**stream, "duration": float(found["format"]["duration"]), "frames": int(stream["nb_read_frames"])}


def decode(film, stream):
    """Indexed [frame, row, column, channel]. Only libvpx decodes VP9's alpha."""
    decoder = ["-c:v", "libvpx-vp9"] if stream["codec_name"] == "vp9" else []
    options = "-i FILM -fps_mode passthrough -sws_flags accurate_rnd+full_chroma_int -pix_fmt rgba -f rawvideo -"
    raw = run_on(film, "ffmpeg", "-v", "error", *decoder, *options.split())
    return np.frombuffer(raw, np.uint8).reshape(-1, stream["height"], stream["width"], 4).astype(int)
