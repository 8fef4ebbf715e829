"""A real scan, finished on the command line, as trimesh sees it."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import trimesh

from daemon import BIN

SAMPLES = os.environ.get("ISOFORGE_SAMPLES")


@pytest.mark.skipif(not SAMPLES, reason="ISOFORGE_SAMPLES is not set")
def test_a_scan_becomes_one_watertight_piece(tmp_path):
    command = [BIN / "isoforge", "volume", "--volume", Path(SAMPLES, "volumes/stent.nrrd").resolve(), "--closed"]
    command += ["--max-pieces", "1", "--smooth", "20", "--max-triangles", "50000"]
    for name in ("stent.stl", "stent.json"):
        subprocess.run([*command, "-o", name], cwd=tmp_path, env={}, check=True)
    mesh, measured = trimesh.load(tmp_path / "stent.stl"), json.loads((tmp_path / "stent.json").read_text())
    assert mesh.is_volume and mesh.body_count == 1 and len(mesh.faces) == 50000 and mesh.area_faces.min() > 0
    assert np.array_equal(measured.pop("bounds"), mesh.bounds)
    counts = {"vertices": len(mesh.vertices), "triangles": len(mesh.faces), "pieces": 1, "closed": True}
    assert measured == pytest.approx({**counts, "area": mesh.area, "volume": mesh.volume}, rel=1e-9)
