"""Reduces an HTTP answer to its shape, and compares two shapes.

A shape maps each path in the answer to a description of what is there: `.stack.tags: list`. The
items of a list share one path, which describes all that they hold, because two correct services may
write different numbers of events. Clients branch on states, names, links and error types, so those
keep their values, less what changes from run to run. Prose is only ever `string`.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator

from heatapi import Json

Shape = dict[str, str]
ABSENT = "absent"
LITERAL = re.compile(
    r"\.(stack_name|stack_status|resource_name|logical_resource_id|resource_status|resource_type|parent_resource"
    r"|required_by\[\]|tags\[\]|href|rel|code|title|error\.type|output_key|timeout_mins|disable_rollback|count"
    r"|Type|NoEcho|Default|Value|Label)$|^\.stack\.parameters\.|^\.versions"
)
VOLATILE = [
    (r"http://127\.0\.0\.1:\d+", "URL"),
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "ID"),
    (r"(diff[0-9a-f]{8}-\w+-\w+)-[a-z0-9]{12}\b", r"\1-SUFFIX"),
    (r"diff[0-9a-f]{8}", "RUN"),
]


def steady(text: str) -> str:
    """The text, without what differs between two runs."""
    for pattern, word in VOLATILE:
        text = re.sub(pattern, word, text)
    return text


def describe(path: str, value: Json) -> str:
    if value is None:
        return "null"
    if isinstance(value, (dict, list)):
        return "object" if isinstance(value, dict) else "list"
    if LITERAL.search(path):
        return steady(json.dumps(value))
    if isinstance(value, str):
        return "time" if re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", value) else "string"
    return "boolean" if isinstance(value, bool) else "number"


def walk(path: str, value: Json) -> Iterator[tuple[str, str]]:
    yield path or ".", describe(path, value)
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from walk(f"{path}.{steady(key)}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from walk(f"{path}[]", inner)


def shape_of(body: Json) -> Shape:
    seen: dict[str, set[str]] = defaultdict(set)
    for path, description in walk("", body):
        seen[path].add(description)
    return {path: " | ".join(sorted(descriptions)) for path, descriptions in seen.items()}


def differences(heat: Shape, settle: Shape) -> list[str]:
    """One line for each path that differs, but none for what lies below such a path."""
    if heat["status"] != settle["status"]:
        return [f"status: {heat['status']} -> {settle['status']}"]
    found: dict[str, str] = {}
    for path in sorted(heat.keys() | settle.keys()):
        pair = heat.get(path, ABSENT), settle.get(path, ABSENT)
        below = any(above == "." == path[0] or path.startswith((f"{above}.", f"{above}[")) for above in found)
        if pair[0] != pair[1] and not (below and ABSENT in pair):
            found[path] = f"{path}: {pair[0]} -> {pair[1]}"
    return list(found.values())
