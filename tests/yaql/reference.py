"""The Python yaql package, called as Heat calls it."""

import json
from typing import Any

import yaql
from yaql.language import exceptions

Json = Any

# Heat's two options, raised as a deployment with large templates raises them.
ENGINE = yaql.YaqlFactory().create({"yaql.limitIterators": 10_000, "yaql.memoryQuota": 10_000_000})
CONTEXT = yaql.create_context()


def listed(value: object) -> list[object]:
    """Heat stores a set as a list."""
    if not isinstance(value, set):
        raise TypeError("not JSON")
    return list(value)


def answer(expression: str, data: Json) -> str:
    """The value as JSON, `invalid` if the expression does not parse, or `error`."""
    try:
        statement = ENGINE(expression)
    except (exceptions.YaqlException, UnicodeDecodeError):
        return "invalid"
    try:
        value = statement.evaluate({"data": data}, CONTEXT.create_child_context())
        stored = json.dumps(value, allow_nan=False, default=listed)
        return json.dumps(json.loads(stored), ensure_ascii=False)
    except Exception:  # noqa: BLE001 - yaql lets any of Python's errors through.
        return "error"
