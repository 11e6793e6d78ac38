#!/usr/bin/env python3
"""Records the facts of Heat's schemas in schemas.json, for `cargo test --lib schemas` to compare with.

It reads Heat's own modules, and keeps none of their descriptions.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from heat.engine import constraints, properties, resources


def facts(path: str, given: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """What Heat says of a property and of all within it, by their paths."""
    schema = properties.Schema.from_legacy(given)
    allowed = [rule.allowed for rule in schema.constraints if isinstance(rule, constraints.AllowedValues)]
    default = schema.default
    if schema.type == "Boolean" and isinstance(default, str):
        default = default.lower() == "true"
    own = {
        "type": schema.type.lower(),
        "required": bool(schema.required),
        "updatable": bool(schema.update_allowed),
        "default": default,
        "allowed": sorted(allowed[0], key=json.dumps) if allowed else None,
        "refused": not schema.implemented or None,
    }
    yield path, {key: value for key, value in own.items() if value is not None}
    if schema.schema is not None and schema.type == "List":
        yield from facts(f"{path}[]", schema.schema["*"])
    elif schema.schema is not None:
        for key, inner in schema.schema.items():
            yield from facts(f"{path}.{key}", inner)


def main() -> None:
    resources.initialise()
    lines = []
    for name, entry in sorted(resources.global_env().registry._registry.items()):
        kind = getattr(entry, "value", None)
        if isinstance(kind, type):
            schemas: dict[str, Any] = kind.properties_schema  # type: ignore[attr-defined]
            found = {path: own for key, schema in schemas.items() for path, own in facts(key, schema)}
            attributes = sorted(kind.attributes_schema)  # type: ignore[attr-defined]
            lines.append(f"{json.dumps(name)}: {json.dumps({'properties': found, 'attributes': attributes})}")
    Path(__file__).with_name("schemas.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"recorded {len(lines)} types")


if __name__ == "__main__":
    main()
