"""The shapes of the templates, each with the output that it must come to."""

from __future__ import annotations

import json
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from common import Json

KNOB = {"get_param": "knob"}


@dataclass(frozen=True)
class Workload:
    """A template with one parameter, "knob", and one output, "result"."""

    template: Json
    #: In each stack, with those of its nested stacks.
    resources: int
    #: The output, given the knob.
    expected: Callable[[str], object]
    files: dict[str, str] = field(default_factory=dict)
    stacks: int = 1


@dataclass(frozen=True)
class Kind:
    """A resource type that holds a value."""

    name: str
    attribute: str

    def of(self, content: object, **properties: object) -> Json:
        return {"type": f"OS::Heat::{self.name}", "properties": {"value": content, **properties}}

    def read(self, resource: str) -> Json:
        return {"get_attr": [resource, self.attribute]}


VALUE = Kind("Value", "value")
#: It commits an intent before it acts, as a cloud resource does.
TEST = Kind("TestResource", "output")


def hot(resources: Json, result: object, parameters: Sequence[str] = ("knob",)) -> Json:
    return {
        "heat_template_version": "2018-08-31",
        "parameters": {name: {"type": "string"} for name in parameters},
        "resources": resources,
        "outputs": {"result": {"value": result}},
    }


def group(count: int, member: Json) -> Json:
    return {"type": "OS::Heat::ResourceGroup", "properties": {"count": count, "resource_def": member}}


def join(parts: Sequence[object]) -> Json:
    return {"list_join": [",", list(parts)]}


def sources(kind: Kind, count: int, **properties: object) -> Json:
    """Independent resources, of which only the first reads the knob."""
    return {f"r{i}": kind.of(f"v{i}" if i else KNOB, **properties) for i in range(count)}


def source_values(count: int, knob: str) -> list[str]:
    return [f"v{i}" if i else knob for i in range(count)]


def wide(kind: Kind, size: int, **properties: object) -> Workload:
    """Independent resources. The change reaches one of them."""
    resources = sources(kind, size, **properties)
    return Workload(hot(resources, [kind.read(name) for name in resources]), size, lambda knob: source_values(size, knob))


def chain(kind: Kind, size: int) -> Workload:
    """Each resource reads the one before. The change reaches all of them."""
    resources = {f"r{i}": kind.of(kind.read(f"r{i - 1}") if i else KNOB) for i in range(size)}
    return Workload(hot(resources, kind.read(f"r{size - 1}")), size, lambda knob: knob)


def fan_in(kind: Kind, size: int) -> Workload:
    """One resource reads all the others. The change reaches two."""
    resources = sources(kind, size)
    resources["sink"] = kind.of(join([kind.read(name) for name in resources]))
    return Workload(hot(resources, kind.read("sink")), size + 1, lambda knob: ",".join(source_values(size, knob)))


def layered(kind: Kind, size: int) -> Workload:
    """A seeded random graph. Each resource reads one in the layer above, and waits for up to two more."""
    rng, width = random.Random(1), math.isqrt(size)
    resources = sources(kind, width)
    origin = list(range(width))  # The source whose value each resource carries.
    for i in range(width, size):
        start = i - i % width
        read, *awaited = rng.sample(range(start - width, start), min(3, width))
        resources[f"r{i}"] = kind.of(kind.read(f"r{read}")) | {"depends_on": [f"r{j}" for j in awaited]}
        origin.append(origin[read])

    def expected(knob: str) -> list[str]:
        values = source_values(width, knob)
        return [values[source] for source in origin]

    return Workload(hot(resources, [kind.read(name) for name in resources]), size, expected)


def node(kind: Kind, name: object) -> Json:
    """Five resources wired like a node of a cluster. The knob reaches the last three."""
    return {
        "port": kind.of(name),
        "volume": kind.of("disk"),
        "config": kind.of(KNOB),
        "server": kind.of(join([kind.read("port"), kind.read("config")])),
        "attachment": kind.of(join([kind.read("server"), kind.read("volume")])),
    }


def nested(kind: Kind, size: int, extra: int = 0) -> Workload:
    """A ResourceGroup of nodes, as Magnum builds a cluster. `extra` resources hang on each node, in chains of three."""
    resources = node(kind, {"get_param": "name"})
    for i in range(extra):
        resources[f"step{i}"] = kind.of(kind.read(f"step{i - 1}" if i % 3 else "server"))
    member = hot(resources, kind.read("attachment"), ("knob", "name"))
    definition = {"type": "node.yaml", "properties": {"name": "node-%index%", "knob": KNOB}}
    return Workload(
        hot({"nodes": group(size, definition)}, {"get_attr": ["nodes", "result"]}),
        1 + size * (1 + len(resources)),
        lambda knob: [f"node-{i},{knob},disk" for i in range(size)],
        files={"node.yaml": json.dumps(member)},
    )


def many_stacks(kind: Kind, size: int) -> Workload:
    """Small stacks, all in flight at once."""
    resources = node(kind, "node")
    return Workload(hot(resources, kind.read("attachment")), len(resources), lambda knob: f"node,{knob},disk", stacks=size)


#: 1,000 nested stacks of 22 resources.
TREE = nested(TEST, 1000, extra=17)
#: The longest path through it: the group and a member, five resources, and the ends of three stacks.
TREE_LEVELS = 10

#: Each shape, and its size in the comparison with Heat. Heat's speed keeps the sizes small.
SHAPES: dict[str, tuple[Callable[[Kind, int], Workload], int]] = {
    "wide": (wide, 20),
    "chain": (chain, 50),
    "fan-in": (fan_in, 20),
    "layered": (layered, 100),
    "nested": (nested, 8),
    "many-stacks": (many_stacks, 16),
}
