"""Validates replies against api/openapi.json."""

import functools
import json
import re

import jsonschema_rs

from support import ROOT

DOCUMENT = json.loads((ROOT / "api/openapi.json").read_text())
OPERATIONS = [(method.upper(), template)
              for template, methods in DOCUMENT["paths"].items() for method in methods]

# Statuses that any operation may return, which the document lists under "default".
DEFAULT_ERROR_STATUSES = {400, 401, 403, 413, 503}


def resolve_reference(node):
    while "$ref" in node:
        node = functools.reduce(dict.get, node["$ref"].split("/")[1:], DOCUMENT)
    return node


def find_operation(method, path):
    for template, methods in DOCUMENT["paths"].items():
        if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path):
            return methods.get(method.lower())
    return None


@functools.cache
def get_validator(reference):
    schema = {"$ref": reference, "components": DOCUMENT["components"]}
    return jsonschema_rs.Draft202012Validator(schema)


def validate_reply(method, path, reply):
    operation = find_operation(method, path)
    if method == "HEAD" or (operation is None and reply.status < 400):
        return
    response = operation and operation["responses"].get(str(reply.status))
    if response is None:
        is_corruption = reply.status == 500 and b"is damaged" in reply.body
        assert operation is None or reply.status in DEFAULT_ERROR_STATUSES or is_corruption, (
            f"{method} {path} gave a status that is not documented: {reply}")
        response = DOCUMENT["components"]["responses"]["Problem"]
    content = resolve_reference(response).get("content")
    if content is None:
        assert not reply.body, f"{method} {path} should have no body: {reply}"
        return
    assert reply.media_type in content, f"{method} {path} gave {reply.media_type}: {reply}"
    if "schema" in content[reply.media_type]:
        get_validator(content[reply.media_type]["schema"]["$ref"]).validate(reply.json)
