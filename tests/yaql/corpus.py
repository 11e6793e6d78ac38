"""Checks the templates under some folders against Heat's parser, and their yaql against Python's."""

import json
import logging
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import reference
from heat.common import template_format
from heat.engine import template
from probe import Probe
from reference import Json

SAMPLES = 300
# From the outside in: a list, a map, a record with every name, or perhaps null; and then a string,
# the string "key", a string of digits or a number.
SHAPES = [
    *["s", "s", "k", "k", "n", "ls", "ld", "ln", "lls", "mms", "mrs", "mrs"],
    *["l?mls", "lrs", "l?rls", "l?rms", "l?rmms"],
]
TEXTS = ["", "key", "512", "10.0.0.1/24", "host:8787/project/image:tag", "v3.26.4", "hugepagesz=1G"]


def heat_parses(path: Path) -> Json:
    """The document, if it is a template whose syntax, version, sections and parameters Heat takes."""
    try:
        document = template_format.parse(path.read_text(encoding="utf-8"))
        parsed = template.Template(document)
        parsed.validate()
        parsed.param_schemata()
    except Exception:  # noqa: BLE001 - Heat has no one class for these.
        return None
    return document


def expressions(value: Json) -> Iterator[str]:
    if isinstance(value, dict):
        call = value.get("yaql")
        if isinstance(call, dict) and isinstance(call.get("expression"), str):
            yield call["expression"]
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from expressions(item)


def sample(expression: str, rng: random.Random) -> Json:
    """Data of a random shape, made of the keys and the strings that the expression mentions."""
    literals = re.findall(r"""["']([\w/-]+)["']""", expression)
    top = sorted(set(re.findall(r"\$\.data\.(\w+)\b(?!\()", expression)))
    names = sorted({*re.findall(r"\.(\w+)\b(?!\()", expression), *literals, "key"} - {"data", *top})

    def make(shape: str) -> Json:
        match shape[0]:
            case "l":
                return [make(shape[1:]) for _ in range(rng.randint(0, 3))]
            case "?":
                return make(shape[1:]) if rng.random() < 0.8 else None
            case "m":
                return {key: make(shape[1:]) for key in ["key", *rng.sample(["a", "b", "c"], 2)]}
            case "r":
                return {name: make(shape[1:]) for name in names}
            case "k":
                return "key"
            case "d":
                return str(rng.choice([1024, 4096]))
            case "n":
                return rng.choice([0, 3, 8080, 1.5, True])
            case _:
                return rng.choice(TEXTS + literals)

    return {key: make(rng.choice(SHAPES)) for key in top} if top else make(rng.choice(SHAPES))


def check_expression(probe: Probe, expression: str) -> tuple[int, bool]:
    """How many samples give a value, and whether all give what they give in Python."""
    rng = random.Random(expression)
    values = 0
    for count in range(10 * SAMPLES):
        if count >= SAMPLES and values:
            break
        data = sample(expression, rng)
        expected, (found, message) = (
            reference.answer(expression, data),
            probe.answer(expression, data),
        )
        if found != expected:
            print(
                f"DIFFERENT {expression}\n  data: {json.dumps(data)}\n  Python: {expected}\n  Settle: {found} {message}"
            )
            return values, False
        values += found not in ("error", "invalid")
    if not values:
        print(f"fails in both on every sample: {' '.join(expression.split())}")
    return values, True


def check(probe: Probe, folder: Path) -> bool:
    files = sorted(
        path for path in folder.rglob("*") if path.suffix in (".yaml", ".yml", ".template", ".json")
    )
    templates = {path: document for path in files if (document := heat_parses(path))}
    parsed = 0
    for path, document in templates.items():
        reply = probe.ask(path.read_text(encoding="utf-8"))
        if json.dumps(reply.get("value")) == json.dumps(document):
            parsed += 1
        else:
            print(f"DIFFERENT {path.relative_to(folder)}: {reply.get('error', 'another document')}")
    calls = list(expressions(list(templates.values())))
    results = [check_expression(probe, expression) for expression in sorted(set(calls))]
    alike = sum(same for _, same in results)
    print(
        f"{folder.name}: Settle parses {parsed} of Heat's {len(templates)} templates alike. "
        f"They have {len(calls)} yaql calls of {len(results)} expressions, and {alike} evaluate alike: "
        f"{sum(values > 0 for values, _ in results)} to a value, on {sum(values for values, _ in results)} samples."
    )
    return 0 < len(templates) == parsed and alike == len(results)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    settle = Probe()
    passed = [check(settle, Path(folder)) for folder in sys.argv[1:]]
    sys.exit(not all(passed))
