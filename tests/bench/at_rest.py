"""Settle with little to do, and its answers while it has much."""

from __future__ import annotations

import itertools
import json
import signal
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import median, quantiles

from common import until
from driver import PHASES, Client, Run, Target, Wrong
from report import at_most, row
from services import mebibytes, settle
from workloads import KNOB, TREE, VALUE, Workload, hot

STARTS = 9
WAITING, WATCHED = 10_000, 20
EVENTS, PAGE = 1_000_000, 100


def idle() -> None:
    began = time.perf_counter()
    with settle("SQLite") as service:
        Client(service.target()).call("GET", "/stacks")
        row("ms, with a new database", 1000 * (time.perf_counter() - began))
        seconds = []
        for _ in range(STARTS):
            service.deployment.end(service.engine, signal.SIGTERM)
            began = time.perf_counter()
            service.deployment.start(service.engine)
            Client(service.target()).call("GET", "/stacks")
            seconds.append(time.perf_counter() - began)
        time.sleep(3)
        at_most("MiB", mebibytes(service.engine, "VmRSS"), 40)
        row("of that, MiB mapped from files", mebibytes(service.engine, "RssFile"))
        at_most(f"ms from the start to the first answer, the median of {STARTS}", 1000 * median(seconds), 100)


def waiting() -> None:
    condition = {"type": "OS::Heat::WaitCondition", "properties": {"handle": {"get_resource": "handle"}, "timeout": 3000}}
    template = hot({"handle": {"type": "OS::Heat::WaitConditionHandle"}, "wait": condition}, KNOB)
    with settle("SQLite") as service:
        target = service.target()
        run, client = Run(target, Workload(template, 2, lambda knob: knob, stacks=WAITING)), Client(target)
        for stack in run.stacks:
            stack.prepare(*PHASES["create"])(client)
        last = run.stacks[-1]
        until("the last to wait", lambda: client.call("GET", f"{last.path}/resources/wait")["resource"]["resource_status"] == "CREATE_IN_PROGRESS")
        time.sleep(5)
        before = target.cpu()
        time.sleep(WATCHED)
        at_most("percent of a core", 100 * (target.cpu() - before) / WATCHED, 2)
        at_most("MiB", mebibytes(service.engine, "VmRSS"), 200)
        client.reconnect()
        if client.call("GET", "/stacks?status=IN_PROGRESS&with_count=true&limit=1")["count"] != WAITING:
            raise Wrong("not every stack has waited")
        client.call("POST", f"{last.path}/resources/handle/signal", json.dumps({"status": "SUCCESS"}).encode())
        last.wait("CREATE", time.perf_counter())
        last.verify(*PHASES["create"])


def build_trees(port: int, count: int) -> None:
    for _ in range(count):
        Run(Target(port, "bench", float), TREE).time(*PHASES["create"])


def reads() -> None:
    """Each update of the storied stack leaves two events for each resource."""
    size = 5000
    storied = Workload(hot({f"r{i}": VALUE.of(KNOB) for i in range(size)}, VALUE.read("r0")), size, lambda knob: knob)
    for database in "SQLite", "PostgreSQL":
        with settle(database) as service, ProcessPoolExecutor(1) as pool:
            run, client = Run(service.target(), storied), Client(service.target())
            for turn in range(EVENTS // (2 * size)):
                run.time("UPDATE" if turn else "CREATE", str(turn))
            run.verify("UPDATE", str(turn))
            path, marker = run.stacks[0].path, ""
            times: dict[str, list[float]] = {"show": [], "events": []}
            building = pool.submit(build_trees, service.engine.port, 2)
            for what in itertools.takewhile(lambda _: not building.done(), itertools.cycle(times)):  # noqa: B023
                began = time.perf_counter()
                answer = client.call("GET", path if what == "show" else f"{path}/events?sort_dir=desc&limit={PAGE}{marker}")
                times[what].append(1000 * (time.perf_counter() - began))
                if what == "events":
                    marker = f"&marker={answer['events'][PAGE - 1]['id']}"
                time.sleep(0.005)
            building.result()
            row(f"{database}, in ms", "calls", "median", "longest")
            for what, all_of in times.items():
                row(what, len(all_of), median(all_of), max(all_of))
                at_most("ms at the 99th percentile", quantiles(all_of, n=100)[-1], 50)
