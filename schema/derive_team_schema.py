"""Writes team.schema.json from openapi.yaml. Run it whenever a run's settings change.

Editors use the result, and so does the reader in proxy/team/typing.c. For that reader it has no
references, and the first of a scalar's types is the one that the setting takes. The others are
what a file may write in its place, such as 8080 for a string or ${NAME} for a number.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

Schema = dict[str, Any]

HERE = Path(__file__).parent
VARIABLE = r"\$\{"
STRING = {"type": "string"}
COMMAND = {
    "command": STRING | {"description": "In place of `url`: an MCP server to run on stdio."},
    "args": {"type": "array", "items": STRING},
    "env": {
        "description": "Variables for the command.",
        "type": "object",
        "additionalProperties": STRING,
    },
    "cwd": STRING | {"description": "Where the command runs. Defaults to the file's folder."},
}


def map_children(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    result = dict(schema)
    for key, value in schema.items():
        if key == "properties":
            result[key] = {name: change(each) for name, each in value.items()}
        elif key in ("oneOf", "anyOf"):
            result[key] = [change(each) for each in value]
        elif key in ("items", "additionalProperties", "propertyNames") and value is not False:
            result[key] = change(value)
    return result


def inline(schema: Schema, documents: dict[str, Schema], name: str) -> Schema:
    """The schema of the document `name`, with each reference replaced by what it names."""
    own = map_children(schema, lambda each: inline(each, documents, name))
    if "$ref" in own:
        other, path = own.pop("$ref").split("#/")
        target = documents[other or name]
        for key in path.split("/"):
            target = target[key]
        base = inline(target, documents, other or name)
        if "properties" in own:
            own["properties"] = base.get("properties", {}) | own["properties"]
        own = base | own
    if "unevaluatedProperties" in own:
        own["additionalProperties"] = own.pop("unevaluatedProperties")
    return own


def loosen(schema: Schema) -> Schema:
    """Also admits what the reader turns into the right type."""
    schema = map_children(schema, loosen)
    if "const" in schema and "type" not in schema:
        schema["enum"] = [schema.pop("const")]
    if "oneOf" in schema:
        schema["anyOf"] = schema.pop("oneOf")
    kind = schema.get("type")
    if "enum" in schema:
        schema["type"] = ["string"]
        schema["anyOf"] = [{"enum": schema.pop("enum")}, STRING | {"pattern": VARIABLE}]
    elif kind == "string":
        schema["type"] = ["string", "number", "boolean", "null"]
        schema.pop("minLength", None)
        if "pattern" in schema:
            schema["pattern"] += "|" + VARIABLE
    elif kind in ("integer", "number", "boolean"):
        schema |= {"type": [kind, "string"], "pattern": VARIABLE}
    elif kind in ("object", "array"):
        schema["type"] = [kind, "null"]
    return schema


def derive() -> Schema:
    documents = {
        "openapi.yaml": yaml.safe_load((HERE / "openapi.yaml").read_text()),
        "record.schema.json": json.loads((HERE / "record.schema.json").read_text()),
    }
    team, terms = (
        inline({"$ref": f"#/components/schemas/{name}"}, documents, "openapi.yaml")
        for name in ("NewRun", "Terms")
    )
    tool = team["properties"]["tools"]["additionalProperties"]
    tool["properties"] |= COMMAND
    tool["anyOf"] = [{"required": [name]} for name in ("url", "command", "shared")]
    team["required"] = ["alias", *team["required"]]
    team["properties"]["alias"]["description"] = "Names the team, and stands for its runId."
    team["properties"]["intents"] = {
        "description": "What each agent is meant to do, by agent.",
        "type": "object",
        "additionalProperties": terms | {"additionalProperties": False},
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": "Written by derive_team_schema.py from openapi.yaml. Do not edit.",
        "title": "Cordon team file",
        **loosen(team),
        "type": ["object"],
        "patternProperties": {r"^(x-|\$schema$)": {}},
    }


def layout(value: object, indent: str = "") -> str:
    """JSON in which whatever fits on one line stands on one."""
    text = json.dumps(value)
    if len(indent + text) <= 100 or not isinstance(value, dict | list):
        return text
    inner = indent + " "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + layout(each, inner) for each in value) + f"\n{indent}]"
    members = (f"{inner}{json.dumps(key)}: {layout(each, inner)}" for key, each in value.items())
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"


if __name__ == "__main__":
    (HERE / "team.schema.json").write_text(layout(derive()) + "\n")
