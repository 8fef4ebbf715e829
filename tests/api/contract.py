"""Checks real replies against the daemon's own OpenAPI document."""

import re
from fnmatch import fnmatch
from urllib.parse import urlsplit

from jsonschema import Draft202012Validator


class Contract:
    def __init__(self, daemon):
        self.document = daemon.get("/openapi.json").json()
        self.seen = set()  # The operations that have succeeded.

    def operations(self):
        for template, item in self.document["paths"].items():
            for method, operation in item.items():
                yield method.upper(), template, operation

    def validate(self, value, schema):
        Draft202012Validator({**schema, "components": self.document["components"]}).validate(value)

    def resolve(self, node):
        if "$ref" not in node:
            return node
        section, name = node["$ref"].split("/")[-2:]
        return self.document["components"][section][name]

    def find(self, method, path):
        for known, template, operation in self.operations():
            if known == method and re.fullmatch(re.sub(r"\\{\w+\\}", "[^/]+", re.escape(template)), path):
                return operation
        return None

    def check(self, reply, **_):
        """A response hook for a requests session."""
        if reply.request.method in ("HEAD", "OPTIONS"):
            return
        status = str(reply.status_code)
        operation = self.find(reply.request.method, urlsplit(reply.request.url).path)
        responses = operation["responses"] if operation else {"4XX": {"$ref": "#/components/responses/Problem"}}
        response = self.resolve(responses.get(status) or responses[f"{status[0]}XX"])
        for name, header in response.get("headers", {}).items():
            assert name in reply.headers or not self.resolve(header).get("required")
        if "content" in response:
            media_type = reply.headers["Content-Type"].split(";")[0]
            (media,) = (media for pattern, media in response["content"].items() if fnmatch(media_type, pattern))
            if "schema" in media:
                self.validate(reply.json(), media["schema"])
        else:
            assert reply.content == b""
        if reply.ok:
            self.seen.add(operation["operationId"])


def hold_to_contract(daemon):
    """From now on, every reply that the daemon's session gets is checked."""
    contract = Contract(daemon)
    daemon.session.hooks["response"].append(contract.check)
    return contract
