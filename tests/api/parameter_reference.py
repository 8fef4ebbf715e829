"""Run this to write docs/parameters.md from the daemon's /v1/kinds."""

import json
import tempfile
from fractions import Fraction

from daemon import ROOT, Daemon

PAGE = ROOT / "docs" / "parameters.md"

INTRODUCTION = """\
<!-- Written by tests/api/parameter_reference.py from /v1/kinds. Run it after changing a parameter table. -->
# Parameters

A parameter has one name in JSON, in a query and, with dashes, as a flag: `"noise_scale": 0.02`, `noise_scale=0.02`,
`--noise-scale 0.02`. In a query or a flag, vectors and lists of ids are comma-separated, and JSON values keep their
brackets. Space is right-handed, with +y up. `GET /v1/kinds` gives all of this as JSON Schema.
"""


def number(value):
    return str(value) if isinstance(value, int) and abs(value) < 10**13 else f"{value:g}"


def spelled(value):
    if isinstance(value, float) and len(repr(value)) > 10:
        return str(Fraction(value).limit_denominator())
    return json.dumps(value).strip('"')


def span(schema):
    whole = "whole, " if schema["type"] == "integer" else ""
    return f"{whole}{number(schema['minimum'])} to {number(schema['maximum'])}"


def names(words):
    return ", ".join(f"`{word}`" for word in words)


def values(schema):
    first = schema.get("anyOf", [schema])[0]
    match schema["x-type"]:
        case "int" | "float":
            return span(schema)
        case "vector":
            return f"{'1 or ' if 'anyOf' in schema else ''}{first['maxItems']} numbers: {span(first['items'])}"
        case "choice":
            return names(schema["enum"])
        case "assets":
            count = f"{first['minItems']} to {first['maxItems']} ids" if "items" in first else "An id"
            return f"{count} ({schema['x-asset']})" + (
                f", or {names(schema['x-names'])}" if "x-names" in schema else ""
            )
        case "color":
            return "A [colour](pictures.md#colours)"
    return {"bool": "`true`, `false`", "text": "Text", "json": "JSON"}[schema["x-type"]]


def table(heads, rows):
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in (heads, *rows)]
    return "".join(f"| {line} |\n" for line in (lines[0], " | ".join("---" for _ in heads), *lines[1:]))


def parameter_table(schema, wanted):
    def default(name, row):
        if "default" in row:
            return f"`{spelled(row['default'])}`"
        return "Required" if name in schema["required"] else ""

    chosen = ((name, row) for name, row in schema["properties"].items() if wanted(name))
    rows = ([f"`{name}`", values(row), default(name, row), row["description"]] for name, row in chosen)
    return table(["Name", "Values", "Default", "Meaning"], rows)


def reference(catalog):
    kinds = catalog["kinds"]
    common = set.intersection(*(set(kind["schema"]["properties"]) for kind in kinds))
    parts = [INTRODUCTION, "## Every kind\n", parameter_table(kinds[0]["schema"], common.__contains__)]
    for kind in kinds:
        parts += [f"## {kind['name']}\n", f"{kind['description']}\n", f"Formats: {names(kind['formats'])}.\n"]
        parts.append(parameter_table(kind["schema"], lambda name: name not in common))
        if presets := kind.get("presets"):
            parts.append(table(["Preset", "Meaning"], ([f"`{name}`", row["help"]] for name, row in presets.items())))
    return "\n".join(parts)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Daemon(folder) as daemon:
        PAGE.write_text(reference(daemon.get("/v1/kinds").json()))
