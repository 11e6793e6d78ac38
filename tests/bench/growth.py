"""Whether a change costs what it changes, and a read what it returns."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from functools import partial
from statistics import median

from common import Json
from driver import Client, Run, Target, Wrong
from report import at_most, row
from services import Settle, mebibytes, settle
from workloads import KNOB, TEST, VALUE, Workload, group, hot, nested

REPEATS = 3
MEMBER = TEST.of(KNOB)
#: One that the knob replaces.
REPLACED = TEST.of(KNOB, update_replace=True)


def one_more_member() -> None:
    row("CPU seconds, 5,000 members", "create", "one more")
    for name, member, files, each in ("resources", MEMBER, {}, 1), ("templates", {"type": "m.yaml"}, {"m.yaml": json.dumps(hot({"r": TEST.of(1)}, 1, ()))}, 2):
        costs = []
        with settle("PostgreSQL") as service:
            for _ in range(REPEATS):
                small, large = (Workload(hot({"g": group(n, member)}, KNOB), 1 + n * each, str, files) for n in (5000, 5001))
                run = Run(service.with_database(), small)
                made = run.phase("create").cpu
                # What the process has kept of the stack is gone by then.
                time.sleep(4)
                run.stacks[0].workload = large
                costs.append((made, run.phase("noop").cpu))
        made, grown = (median(it) for it in zip(*costs, strict=True))
        row(f"that are {name}", made, grown)
        at_most(f"one more of 5,000 {name}, over making them", grown / made, 0.1)


def in_batches(policy: Json, member: Json, size: int) -> Workload:
    return Workload(hot({"g": group(size, member) | {"update_policy": policy}}, KNOB), 1 + size, str)


def scaling_group(size: int) -> Json:
    return {"type": "OS::Heat::AutoScalingGroup", "properties": {"min_size": size, "max_size": size, "resource": MEMBER}}


def referring(reference: Callable[[int], object], size: int, holder: Callable[[int], Json] = lambda n: group(n, MEMBER)) -> Workload:
    """As many resources as a group has members, each of which refers to the group."""
    return Workload(hot({"g": holder(size)} | {f"r{at}": VALUE.of(reference(at)) for at in range(size)}, KNOB), 1 + 2 * size, str)


def function(call: Callable[[object], object], size: int) -> Workload:
    """One call, on a list that only the running stack has."""
    items = [f"item-{at:05}" for at in range(size)]
    return Workload(hot({"list": VALUE.of(items), "r": VALUE.of(call(VALUE.read("list")))}, KNOB), 2, str)


def pairs(items: object) -> Json:
    return {"yaql": {"expression": "dict($.data.select([$, 1]))", "data": items}}


FUNCTIONS: dict[str, Callable[[object], object]] = {
    "list_join, str_split": lambda it: {"str_split": [",", {"list_join": [",", it]}]},
    "list_concat_unique": lambda it: {"list_concat_unique": [it, it]},
    "filter": lambda it: {"filter": [it, it]},
    "repeat": lambda it: {"repeat": {"for_each": {"<%>": it}, "template": {"name": "<%>"}}},
    "map_merge, yaql": lambda it: {"map_merge": [pairs(it), pairs(it)]},
    "map_replace": lambda it: {"map_replace": [pairs(it), {"values": pairs(it)}]},
    "str_replace, digest": lambda it: {"digest": ["sha256", {"str_replace": {"template": {"list_join": [",", it]}, "params": pairs(it)}}]},
}

#: Each with its smaller size, and the phase that is timed.
CHANGES: dict[str, tuple[Callable[[int], Workload], int, str]] = {
    "a rolling update": (lambda n: Workload(hot({"g": scaling_group(n)}, KNOB), 1 + n, str), 100, "change"),
    "one that replaces": (partial(in_batches, {"rolling_update": {"min_in_service": 1}}, REPLACED), 100, "change"),
    "a create in batches": (partial(in_batches, {"batch_create": {}}, MEMBER), 100, "create"),
    "each has a group's id": (partial(referring, lambda _: {"get_resource": "g"}), 200, "create"),
    "each has its resource.N": (partial(referring, lambda at: {"get_attr": ["g", f"resource.{at}.output"]}), 200, "create"),
    "each has its refs[N]": (partial(referring, lambda at: {"get_attr": ["g", "refs", at]}), 200, "create"),
    "each has one of its outputs": (partial(referring, lambda at: {"yaql": {"expression": f"$.data[{at}]", "data": {"get_attr": ["g", "output"]}}}), 200, "create"),
    "each has a scaling group's member": (partial(referring, lambda at: {"get_attr": ["g", f"resource.{at}"]}, holder=scaling_group), 200, "create"),
    "each has a scaling group's size": (partial(referring, lambda _: {"get_attr": ["g", "current_size"]}, holder=scaling_group), 200, "create"),
**{name: (partial(function, call), 2000, "create") for name, call in FUNCTIONS.items()},
}


def stored_bytes(service: Settle) -> float:
    assert service.postgres
    sums = (f"(SELECT coalesce(sum(length(body)), 0) FROM {it})" for it in ("stacks", "resources", "events", "contents"))
    [(total,)] = service.postgres.query(f"SELECT {' + '.join(sums)}") or []
    return float(total)


def cost_of_change(workload: Workload, phase: str) -> list[float]:
    """Seconds of CPU, and the bytes of memory and of storage that the stack takes by then."""
    with settle("PostgreSQL") as service:
        Run(service.target(), nested(TEST, 1)).phase("create")
        idle, before, cpu = mebibytes(service.engine, "VmRSS"), stored_bytes(service), []
        for _ in range(REPEATS):
            run = Run(service.with_database(), workload)
            cpu.append([run.phase(it).cpu for it in dict.fromkeys(["create", phase])][-1])
        return [median(cpu), mebibytes(service.engine, "VmHWM") - idle, stored_bytes(service) - before]


def cost_of_others(size: int) -> dict[str, float]:
    """Seconds of CPU for each read, and each operation that is no create, update or delete."""
    with settle("PostgreSQL") as service:
        target: Target = service.with_database()
        run, client = Run(target, nested(TEST, size)), Client(target)
        run.phase("create")
        [stack] = run.stacks
        body = json.dumps({"template": stack.workload.template, "files": stack.workload.files, "parameters": {"knob": "new"}}).encode()

        def cpu(work: Callable[[], object]) -> float:
            before = target.cpu()
            work()
            return target.cpu() - before

        def act(action: str, path: str, request: Json) -> None:
            client.call("POST", stack.path + path, json.dumps(request).encode())
            stack.wait(action, time.perf_counter())

        reads = {it: partial(client.call, "GET", stack.path + it) for it in ("/outputs/result", "/resources/nodes", "/export")}
        reads |= {it: partial(client.call, "GET", f"{stack.path}{it}?nested_depth=2") for it in ("/resources", "/events")}
        reads["/preview"] = partial(client.call, "PUT", f"{stack.path}/preview?show_nested=true", body)
        costs = {name: median(cpu(read) for _ in range(REPEATS)) for name, read in reads.items()}
        run.clients[0].reconnect()
        costs |= {it: cpu(partial(act, it.upper(), "/actions", {it: None})) for it in ("suspend", "resume", "check")}
        costs["snapshot"] = cpu(partial(act, "SNAPSHOT", "/snapshots", {}))
        if not all(costs.values()):
            raise Wrong(f"the clock is too coarse: {costs}")
        return costs


def ten_times() -> None:
    row("times as much for ten times the size", "CPU", "memory", "storage")
    for name, (shape, size, phase) in CHANGES.items():
        small, large = (cost_of_change(shape(n), phase) for n in (size, 10 * size))
        cpu, memory, storage = (more / max(less, 1e-9) for more, less in zip(large, small, strict=True))
        row(name, cpu, memory, storage)
        at_most(f"times the CPU for {name}", cpu, 13)
        at_most(f"times the memory or storage for {name}", max(memory, storage), 10)
    few, many = cost_of_others(200), cost_of_others(2000)
    for name, less in few.items():
        at_most(f"times the CPU for {name}", many[name] / less, 13)
