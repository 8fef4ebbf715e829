"""Type hints and help for a kind, from its JSON Schema. It needs no numpy, so that setup.py can write stubs with it."""

from __future__ import annotations

import inspect
import json
import textwrap
from collections.abc import Mapping
from typing import Any

HINTS = {
    "bool": "bool",
    "int": "int",
    "float": "float",
    "vector": "ArrayLike",
    "color": "str | Sequence[float]",
    "text": "str",
}


def hint(schema: Mapping[str, Any]) -> str:
    known = f"Literal{json.dumps(schema['enum'])}" if schema["x-type"] == "choice" else HINTS.get(schema["x-type"])
    return f"{known} | None" if known else "Any"


def main_input(kind: Mapping[str, Any]) -> str | None:
    """The parameter that may be given without its name."""
    return next((name for name, schema in kind["schema"]["properties"].items() if "x-asset" in schema), None)


def signature(kind: Mapping[str, Any]) -> inspect.Signature:
    first = main_input(kind)
    parameters = [
        inspect.Parameter(
            name,
            inspect.Parameter.POSITIONAL_OR_KEYWORD if name == first else inspect.Parameter.KEYWORD_ONLY,
            default=schema.get("default"),
            annotation=hint(schema),
        )
        for name, schema in kind["schema"]["properties"].items()
    ]
    return inspect.Signature(sorted(parameters, key=lambda parameter: parameter.kind), return_annotation="Scene")


def docstring(kind: Mapping[str, Any]) -> str:
    lines = [kind["description"], "", "Parameters", "----------"]
    for name, schema in kind["schema"]["properties"].items():
        limits = f", {schema['minimum']:.13g} to {schema['maximum']:.13g}" if "minimum" in schema else ""
        default = f", default {schema['default']!r}" if "default" in schema else ""
        takes = "paths or arrays" if "x-asset" in schema else hint(schema).removesuffix(" | None")
        lines.append(f"{name} : {takes}{limits}{default}")
        lines += textwrap.wrap(schema["description"], 100, initial_indent="    ", subsequent_indent="    ")
    return "\n".join(lines)


def stub(kind: Mapping[str, Any]) -> str:
    """The kind's function, as a line of a .pyi file."""
    parameters = signature(kind).parameters.values()
    leading = [f"{each.name}: {each.annotation} = ..." for each in parameters if each.kind != each.KEYWORD_ONLY]
    named = [f"{each.name}: {each.annotation} = ..." for each in parameters if each.kind == each.KEYWORD_ONLY]
    return f"def {kind['name']}({', '.join([*leading, '*', *named])}) -> Scene:\n    {docstring(kind)!r}\n"
