"""Holds answers and documents to the files in schema/."""

import contextlib
import functools
import re
from urllib.parse import quote

import jsonschema_rs
import yaml
from jsonschema import Draft202012Validator
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from .programs import ROOT

PROBLEM = "application/problem+json"
DOCUMENTS = {
    path.name: yaml.load(path.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    for path in (ROOT / "schema").iterdir()
    if path.suffix in (".json", ".yaml")
}
REGISTRY = Registry().with_resources(
    (name, DRAFT202012.create_resource(body)) for name, body in DOCUMENTS.items()
)
COMPILED_REGISTRY = jsonschema_rs.Registry(
    [(f"file:///{name}", body) for name, body in DOCUMENTS.items()], jsonschema_rs.Draft202012
)
ROUTES = {
    template: re.compile(re.sub(r"{\w+}", "[^/]+", template.replace("{path}", ".*")))
    for template in DOCUMENTS["openapi.yaml"]["paths"]
}


@functools.cache
def validator(reference):
    return Draft202012Validator({"$ref": reference}, registry=REGISTRY)


@functools.cache
def compiled_validator(reference):
    schema = {"$ref": "file:///" + quote(reference, safe="/#~")}
    return jsonschema_rs.Draft202012Validator(schema, registry=COMPILED_REGISTRY)


def validate(reference, value):
    """The compiled validator is far quicker. The other has the last word on what it does not
    accept or cannot read, such as half a surrogate pair, and explains a failure better."""
    quick = compiled_validator(reference)
    with contextlib.suppress(ValueError):
        if quick.is_valid(value):
            return
    validator(reference).validate(value)


@functools.cache
def lookup(reference):
    """Returns the object at a place in openapi.yaml, and where it really is."""
    found = REGISTRY.resolver().lookup(reference).contents
    if "$ref" in found:
        return lookup("openapi.yaml" + found["$ref"])
    return reference, found


def child(reference, *keys):
    return "/".join([reference, *(key.replace("/", "~1") for key in keys)])


def find_operation(method, target):
    path = target.partition("?")[0]
    for template, pattern in ROUTES.items():
        if pattern.fullmatch(path):
            place = child("openapi.yaml#/paths", template)
            if method.lower() in lookup(place)[1]:
                return child(place, method.lower())
    return None


def find_response(operation, answer):
    """Only a receiver's own reply may fall to the default response."""
    responses = lookup(operation)[1]["responses"]
    status = str(answer.status)
    keys = [status, status[0] + "XX"]
    if answer.media_type != PROBLEM and status != "202":
        keys.insert(0, "default")
    key = next((key for key in keys if key in responses), None)
    assert key, f"{operation} does not document {answer}"
    return lookup(child(operation, "responses", key))


def check_answer(method, target, answer):
    has_body = method != "HEAD"
    if answer.media_type == PROBLEM and has_body:
        assert answer.json["status"] == answer.status

    operation = find_operation(method, target)
    if operation is None:
        assert answer.status in (400, 401, 404, 405), f"undocumented route: {answer}"
        if has_body:
            validate("openapi.yaml#/components/schemas/Problem", answer.json)
        return

    place, response = find_response(operation, answer)
    for name, header in response.get("headers", {}).items():
        assert name in answer.headers or not header.get("required"), f"no {name}"
    if "content" not in response:
        assert not answer.body, answer
        return
    content = response["content"]
    assert answer.media_type in content or "*/*" in content, answer.media_type
    if has_body and "schema" in content.get(answer.media_type, {}):
        schema = child(place, "content", answer.media_type, "schema")
        validate(schema, answer.json)
