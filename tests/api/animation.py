"""Plays a GLB's animation as the glTF specification says, or has three.js play it."""

import base64
import json
import subprocess

import numpy as np

from daemon import ROOT
from meshes import Mesh, join


def values(glb, index):
    """An accessor's, as floats."""
    array = glb.accessor(index)
    return array / np.iinfo(array.dtype).max if glb.json["accessors"][index].get("normalized") else array.astype(float)


def channel_at(glb, node, path, time, otherwise):
    for animation in glb.json.get("animations", []):
        for channel in animation["channels"]:
            if channel["target"] == {"node": node, "path": path}:
                sampler = animation["samplers"][channel["sampler"]]
                times = values(glb, sampler["input"])[:, 0]
                keys = values(glb, sampler["output"]).reshape(len(times), -1)
                if sampler["interpolation"] == "STEP":
                    return keys[np.searchsorted(times, time, side="right") - 1]
                return np.array([np.interp(time, times, column) for column in keys.T])
    return otherwise


def played(glb, time):
    """All that shows at that time, as one mesh with linear colours. Nodes' transforms are ignored."""
    shown = []
    for number, node in enumerate(glb.json["nodes"]):
        if "mesh" not in node or not any(channel_at(glb, number, "scale", time, [1])):
            continue
        weights = channel_at(glb, number, "weights", time, [])
        for primitive in glb.json["meshes"][node["mesh"]]["primitives"]:
            arrays = {name: values(glb, index) for name, index in primitive["attributes"].items()}
            for weight, target in zip(weights, primitive.get("targets", []), strict=True):
                for name, index in target.items():
                    arrays[name] = arrays[name] + weight * values(glb, index)
            triangles = glb.accessor(primitive["indices"]).reshape(-1, 3)
            shown.append(Mesh(arrays["POSITION"], triangles, arrays["NORMAL"], arrays.get("COLOR_0")))
    return shown[0] if len(shown) == 1 else join(shown)


def played_by_three(data, times):
    """A mesh for each time, in the scene's space."""
    command = ["node", ROOT / "tests/web/play_glb.js", json.dumps(list(times))]
    frames = json.loads(subprocess.run(command, input=data, capture_output=True, check=True).stdout)
    return [
        Mesh(
            np.frombuffer(base64.b64decode(frame["positions"]), "<f4").reshape(-1, 3).astype(float),
            np.frombuffer(base64.b64decode(frame["indices"]), "<u4").reshape(-1, 3).astype(int),
        )
        for frame in frames
    ]


def target_names(glb):
    return glb.json["meshes"][0]["extras"]["targetNames"]


def images(glb):
    views = [glb.json["bufferViews"][image["bufferView"]] for image in glb.json.get("images", [])]
    return [bytes(glb.binary[view.get("byteOffset", 0) :][: view["byteLength"]]) for view in views]
