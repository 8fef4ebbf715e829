"""A user's parameters as a request: JSON values, and the files and arrays apart from them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidError
from ._results import Mesh

# In the order of isoforge_type.
DTYPES = [np.dtype(code) for code in ("f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8")]
ASSET_ID = re.compile("[0-9a-f]{64}")
DEEPEST_JSON = 200


class Input(NamedTuple):
    """As isoforge_input. Its arrays are C-contiguous, and of one of the DTYPES, but for particles' records."""

    param: str
    path: str | None = None
    builtin: str | None = None
    array: NDArray[Any] | None = None
    faces: NDArray[Any] | None = None
    axes: tuple[int, ...] = ()  # For a volume: the coordinate that runs along each axis in memory, fastest first.
    is_image: bool = False


class Request(NamedTuple):
    kind: str
    params: dict[str, Any]
    inputs: list[Input]


class Query(NamedTuple):
    name: str  # "heights" or "rays".
    rows: NDArray[np.float64]
    max_distance: float | None


def numbers(param: str, value: Any, dimensions: int, expected: str) -> NDArray[Any]:
    """The value as an array of a type that the engine reads. It is a copy only if the type had to change."""
    if hasattr(value, "filled"):  # What a masked array hides is no data, which NaN says.
        value = value.astype(np.result_type(value.dtype, np.float32)).filled(np.nan)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InvalidError(f"{param} takes {expected}: {error}", param) from None
    if array.ndim != dimensions or array.dtype.kind not in "biuf":
        given = f"an array of {array.dtype} with shape {array.shape}" if array.ndim else repr(value)[:80]
        raise InvalidError(f"{param} takes {expected}, not {given}", param)
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    size = min(max(array.itemsize, 4), 8) if array.dtype.kind == "f" else array.itemsize
    return array.astype(f"{array.dtype.kind}{size}", copy=False)


def volume_input(param: str, value: Any) -> Input:
    array = numbers(param, value, 3, "a path or a 3-dimensional array of real numbers")
    slowest_first = sorted(range(3), key=lambda axis: -abs(array.strides[axis]))
    return Input(param, array=np.ascontiguousarray(array.transpose(slowest_first)), axes=tuple(slowest_first[::-1]))


def as_records(param: str, arrays: Mapping[Any, Any]) -> NDArray[Any]:
    expected = "arrays by name, each with a number or a row for each particle"
    fields = {
        str(name): numbers(param, array, 1 if np.ndim(array) == 1 else 2, expected) for name, array in arrays.items()
    }
    lengths = {name: len(array) for name, array in fields.items()}
    if len(set(lengths.values())) != 1:
        raise InvalidError(f"{param} takes {expected}, not arrays of the lengths {lengths}", param)
    records = np.empty(max(lengths.values()), [(name, array.dtype, array.shape[1:]) for name, array in fields.items()])
    for name, array in fields.items():
        records[name] = array
    return records


def has_names(value: Any) -> bool:
    return isinstance(value, Mapping) or (isinstance(value, np.ndarray) and value.dtype.names is not None)


def particles_input(param: str, value: Any) -> Input:
    if has_names(value):
        records = as_records(param, value) if isinstance(value, Mapping) else value
        if records.dtype.hasobject:
            raise InvalidError(f"the fields of {param} must be numbers, not Python objects", param)
        return Input(param, array=records)
    return Input(param, array=np.ascontiguousarray(numbers(param, value, 2, "paths, or arrays with a row a particle")))


def mesh_input(param: str, value: Any) -> Input:
    if isinstance(value, Mesh):
        rows = value.vertices if value.colors is None else np.hstack([value.vertices, value.colors[:, :3] / 255])
        value = rows, value.faces
    expected = "a list of paths, built-in shapes, meshes, or (vertices, faces) pairs of 2-dimensional arrays"
    if not isinstance(value, (tuple, list)) or len(value) != 2:
        raise InvalidError(f"{param} takes {expected}, not {type(value).__name__}", param)
    vertices, faces = (np.ascontiguousarray(numbers(param, table, 2, expected)) for table in value)
    return Input(param, array=vertices, faces=faces)


def image_input(param: str, value: Any) -> Input:
    return Input(
        param, array=np.ascontiguousarray(numbers(param, value, 2, "a path or a 2-dimensional array")), is_image=True
    )


FROM_ARRAYS = {"volume": volume_input, "particles": particles_input, "mesh": mesh_input, "image": image_input}


def is_list(asset_type: str, value: Any) -> bool:
    """Whether the value holds several inputs, rather than the rows of one."""
    if not isinstance(value, (list, tuple, np.ndarray)) or len(value) == 0:
        return False
    if asset_type == "mesh" or isinstance(value[0], (str, os.PathLike)) or has_names(value[0]):
        return True
    return np.ndim(value[0]) == {"particles": 2, "volume": 3}.get(asset_type)


def read_input(param: str, schema: Mapping[str, Any], value: Any) -> Input:
    if isinstance(value, str) and value in schema.get("x-names", ()):
        return Input(param, builtin=value)
    if not isinstance(value, (str, os.PathLike)):
        return FROM_ARRAYS[schema["x-asset"]](param, value)
    path = os.fsdecode(value)
    if "\0" in path:
        raise InvalidError(f"a path in {param} has a NUL character", param)
    return Input(param, path=path)


def take_inputs(value: Any, path: str, types: Mapping[str, str], inputs: list[Input]) -> Any:
    """A copy of a field without its files and arrays, which become inputs with their paths as their names."""
    if path.count(".") + path.count("[") > DEEPEST_JSON:
        raise InvalidError(f"{path[:80]}… is nested too deeply", path)
    if isinstance(value, (list, tuple)):
        return [take_inputs(item, f"{path}[{index}]", types, inputs) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    rest = {}
    for name, item in value.items():
        if name not in types or item is None or (isinstance(item, str) and ASSET_ID.fullmatch(item)):
            rest[name] = take_inputs(item, f"{path}.{name}", types, inputs)
        else:
            inputs.append(read_input(f"{path}.{name}", {"x-asset": types[name]}, item))
    return rest


def make_request(kind: str, properties: Mapping[str, Any], given: Mapping[str, Any]) -> Request:
    request = Request(kind, {}, [])
    for name, value in given.items():
        if value is None:
            continue
        schema = properties[name]
        if "x-asset" in schema:
            items = value if is_list(schema["x-asset"], value) else [value]
            request.inputs.extend(read_input(name, schema, item) for item in items)
        elif "x-assets-inside" in schema:
            request.params[name] = take_inputs(value, name, schema["x-assets-inside"], request.inputs)
        else:
            request.params[name] = value
    # The user's spacing follows the array's axes, and the engine's follows those in memory.
    spacing: Any = request.params.get("spacing")
    if request.inputs and request.inputs[0].axes and hasattr(spacing, "__len__") and np.shape(spacing) == (3,):
        request.params["spacing"] = [spacing[axis] for axis in request.inputs[0].axes]
    return request


def make_query(kind: str, name: str, value: Any, max_distance: float | None) -> Query:
    if kind != "terrain":
        raise InvalidError(f"only terrain has {name} to query, not {kind}")
    columns, expected = (2, "rows of x and z") if name == "heights" else (6, "rows of x, y, z, dx, dy and dz")
    rows = np.empty((0, columns)) if isinstance(value, list) and not value else numbers(name, value, 2, expected)
    if rows.shape[1] != columns:
        raise InvalidError(f"{name} takes {expected}, not rows of {rows.shape[1]} numbers", name)
    if max_distance is not None and not max_distance > 0:
        raise InvalidError(f"max_distance must be above 0, not {max_distance}", "max_distance")
    return Query(name, np.ascontiguousarray(rows, np.float64), max_distance)


def plain(value: Any) -> Any:
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not a number, text, list or dict")


ENCODER = json.JSONEncoder(default=plain, allow_nan=False, separators=(",", ":"))


def to_json(params: Mapping[str, Any]) -> str:
    members = []
    for name, value in params.items():
        try:
            members.append(f'"{name}":{ENCODER.encode(value)}')
        except (TypeError, ValueError) as error:
            raise InvalidError(f"{name} cannot take this value: {error}", name) from None
    return "{" + ",".join(members) + "}"
