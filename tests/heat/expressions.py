"""Compare Settle with Heat on random expressions.

Heat's side is computed by its own modules, so this runs in Heat's virtual environment. An expression
has one of three outcomes: its template is refused, its output has an error, or it has a value.
"""

from __future__ import annotations

import argparse
import json
import logging
import random
import sys
import uuid
from collections import Counter
from typing import Any

from generator import FILES, RESOURCES, Generator, with_outputs
from heat.common import identifier, template_format
from heat.engine import attributes, node_data, stk_defn, template
from heatapi import Api, Json, Refused

BATCH = 250
REFUSED, FAILED = "refused", "failed"
# The one difference that is intended; see docs/compatibility.md.
UNPACKING = {"Fn::Select", "Fn::MemberListToMap", "Fn::FindInMap", "Fn::GetAtt"}


class Stored(node_data.NodeData):
    """What an `OS::Heat::Value` that has been created answers."""

    def __init__(self, name: str, value: Json) -> None:
        super().__init__(1, name, None, name, {"value": value}, "CREATE", "COMPLETE")

    def attribute(self, path: Any) -> Json:
        name, *rest = path if isinstance(path, tuple) else [path]
        return attributes.select_from_attribute(super().attribute(name), rest)


def from_heat(version: str, expression: Json) -> str:
    document = template_format.parse(json.dumps(with_outputs(version, [expression])))
    stack = identifier.HeatIdentifier("project", "name", str(uuid.UUID(int=0)))
    data = {name: Stored(name, value) for name, value in RESOURCES.items()}
    definition = stk_defn.StackDefinition(None, template.Template(document, files=FILES), stack, data)
    try:
        definition.enabled_rsrc_names()
        output = definition.output_definition("o0")
        output.validate()
    except Exception:  # noqa: BLE001 (Heat refuses the stack, whatever is raised)
        return REFUSED
    try:
        return json.dumps(json.loads(json.dumps(output.get_value())), sort_keys=True)
    except Exception:  # noqa: BLE001 (and here it reports the output's error)
        return FAILED


def from_settle(api: Api, version: str, expressions: list[Json]) -> list[str]:
    """The outcomes of these, from one stack unless that is refused."""
    body = {"template": json.dumps(with_outputs(version, expressions)), "files": FILES}
    try:
        path = api.create("random" + uuid.uuid4().hex[:10], **body)
    except Refused as error:
        if error.status != 400:
            raise
        if len(expressions) == 1:
            return [REFUSED]
        half = len(expressions) // 2
        return from_settle(api, version, expressions[:half]) + from_settle(api, version, expressions[half:])
    outputs = {output["output_key"]: output for output in api.settle(path)["outputs"]}
    api.delete(path)
    found = (outputs[f"o{index}"] for index in range(len(expressions)))
    return [FAILED if o.get("output_error") else json.dumps(o["output_value"], sort_keys=True) for o in found]


def is_unpacked(value: Json) -> bool:
    """Whether a call has a text or a map where Heat would take it apart as if it were a list."""
    if isinstance(value, dict) and len(value) == 1:
        ((name, arguments),) = value.items()
        if name in UNPACKING and isinstance(arguments, str | dict):
            return True
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return any(map(is_unpacked, children))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--url", required=True, help="http://127.0.0.1:PORT/v1/PROJECT")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    logging.disable()
    api, chance = Api(args.url), random.Random(args.seed)

    outcomes: Counter[str] = Counter()
    different = intended = 0
    for start in range(0, args.count, BATCH):
        generator = Generator(chance, start // BATCH)
        version = generator.version
        expressions = [generator.call() for _ in range(min(BATCH, args.count - start))]
        cases = [(expression, from_heat(version, expression)) for expression in expressions]
        # One that is refused would take the rest of its stack with it.
        batches = [[case] for case in cases if case[1] == REFUSED] + [[c for c in cases if c[1] != REFUSED]]
        for batch in batches:
            for (expression, want), have in zip(batch, from_settle(api, version, [e for e, _ in batch])):
                outcomes[want if want in (REFUSED, FAILED) else "with a value"] += 1
                if want != have == REFUSED and is_unpacked(expression):
                    intended += 1
                elif want != have:
                    different += 1
                    print(f"FAILED {version} {json.dumps(expression)}\n  want: {want}\n  have: {have}")
    print("In Heat:", ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    print(f"{intended} refused here for arguments that are not a list, as intended")
    print(f"{args.count - different} passed, {different} failed")
    return 1 if different or not args.count else 0


if __name__ == "__main__":
    sys.exit(main())
