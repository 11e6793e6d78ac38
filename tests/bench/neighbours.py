"""What one project's worst legal behaviour costs another, and whether the server outlives it."""

from __future__ import annotations

import contextlib
import http.client
import json
import socket
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from statistics import median, quantiles

from common import Json, background
from driver import Client, Run, Target, Wrong
from ledger import Ledger
from report import at_most, row
from services import mebibytes, settle
from watchers import allow_many_sockets, watching
from workloads import KNOB, TEST, VALUE, Workload, chain, group, hot, wide

MEMORY, HARD_CAP = "--memory-limit=1GiB", 2048
SECONDS = 15

Neighbour = Callable[[Target], contextlib.AbstractContextManager[object]]


@contextlib.contextmanager
def repeating(work: Callable[[], object], threads: int = 1) -> Iterator[None]:
    """Has other threads do this again and again. An error in any of them is raised at the end."""
    over, errors = threading.Event(), list[Exception]()

    def repeat() -> None:
        try:
            while not over.is_set():
                work()
        except Exception as error:  # noqa: BLE001 - it is raised below
            errors.append(error)

    running = [background(repeat) for _ in range(threads)]
    try:
        yield
    finally:
        over.set()
        for thread in running:
            thread.join()
    if errors:
        raise errors[0]


@contextlib.contextmanager
def creating(target: Target, resources: Json, files: dict[str, Json] | None = None) -> Iterator[None]:
    """A stack that is begun now, and is deleted at the end however far it has come."""
    texts = {name: json.dumps(file) for name, file in (files or {}).items()}
    run = Run(target, Workload(hot(resources, KNOB), 0, str, texts))
    run.stacks[0].prepare("CREATE", "old")(run.clients[0])
    yield
    run.clients[0].reconnect()
    if (shown := run.clients[0].call("GET", run.stacks[0].path)["stack"])["stack_status"].endswith("FAILED"):
        raise Wrong(shown["stack_status_reason"])
    run.time("DELETE", "old")


def late(expression: str) -> Json:
    """An expression that cannot be evaluated before its stack runs."""
    return {"yaql": {"expression": expression, "data": VALUE.read("seed")}}


def large_values(target: Target, members: int = 1000) -> contextlib.AbstractContextManager[None]:
    member = hot({"seed": VALUE.of(4_000_000), "large": TEST.of(late("'x' * $.data"))}, "", ())
    return creating(target, {"g": group(members, {"type": "member.yaml"})}, {"member.yaml": member})


@contextlib.contextmanager
def large_reads(target: Target) -> Iterator[None]:
    output = {"yaql": {"expression": "'x' * 8000000", "data": {}}}
    run = Run(target, Workload(hot({}, output), 0, str, stacks=40))
    run.time("CREATE", "old")

    def read() -> None:
        for path in "/stacks", run.stacks[0].path:
            connection = http.client.HTTPConnection("127.0.0.1", target.port)
            with contextlib.closing(connection):
                connection.request("GET", f"/v1/{target.project}{path}")
                response = connection.getresponse()
                while response.read(1 << 20):
                    pass
                if response.status != 200:
                    raise Wrong(f"GET {path}: HTTP {response.status}")

    with repeating(read, threads=16):
        yield
    run.time("DELETE", "old")


def slow_cloud(target: Target) -> contextlib.AbstractContextManager[None]:
    specs = {"owner": "slow", "label": "%index%", "value": 0, "uses": []}
    return creating(target, {"g": group(2000, {"type": "OS::Neutron::Net", "properties": {"value_specs": specs}})})


def busy_project(target: Target) -> contextlib.AbstractContextManager[None]:
    def come_and_go() -> None:
        run = Run(target, replace(wide(TEST, 50), stacks=300))
        run.time("CREATE", "old")
        run.time("DELETE", "old")

    return repeating(come_and_go)


def heavy_functions(target: Target) -> contextlib.AbstractContextManager[None]:
    heavy = VALUE.of(late("range(150000).select($ * 2).sum()"))
    return creating(target, {"seed": VALUE.of(1)} | {f"h{at}": heavy for at in range(500)})


@contextlib.contextmanager
def slow_uploads(target: Target) -> Iterator[None]:
    allow_many_sockets()
    head = f"POST /v1/{target.project}/stacks HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: 9999\r\n\r\n{{"
    with contextlib.ExitStack() as uploads:
        for _ in range(1024):
            uploads.enter_context(socket.create_connection(("127.0.0.1", target.port))).sendall(head.encode())
        yield


@contextlib.contextmanager
def many_watchers(target: Target) -> Iterator[None]:
    with watching(target, 1030) as run:
        yield
    run.time("DELETE", "old")


NEIGHBOURS: dict[str, Neighbour] = {
    "1,000 values of 4 MB": large_values,
    "16 readers of outputs of 8 MB": large_reads,
    "2,000 networks on a slow Neutron": slow_cloud,
    "300 stacks at once": busy_project,
    "500 heavy expressions": heavy_functions,
    "1,024 slow uploads": slow_uploads,
    "1,030 watchers": many_watchers,
}


def slow_neutron() -> Ledger:
    ledger = Ledger()
    ledger.delay = lambda method: 2 if method == "POST" else 0
    return ledger


def probe(port: int, failures: list[str]) -> None:
    """As a load balancer would, with its patience."""
    for path in "/healthz", "/readyz":
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=2)) as connection:
            try:
                connection.request("GET", path)
                if (status := connection.getresponse().status) != 200:
                    failures.append(f"{path}: {status}")
            except (OSError, http.client.HTTPException) as error:
                failures.append(f"{path}: {error}")
    time.sleep(0.05)


def small_stacks(target: Target, seconds: float) -> list[float]:
    """How long each takes, of as many as follow each other in this time."""
    times, end = list[float](), time.monotonic() + seconds
    while time.monotonic() < end or len(times) < 20:
        times.append(Run(target, chain(TEST, 5)).phase("create").seconds)
        time.sleep(0.03)
    return times


def main() -> None:
    row("ms for five resources, beside", "stacks", "median", "99th", "peak MiB")
    for name, neighbour in NEIGHBOURS.items():
        with settle("PostgreSQL", MEMORY, variables=slow_neutron().variables()) as service:
            target, failures = service.target(), list[str]()
            alone = median(small_stacks(target, 1))
            with repeating(partial(probe, target.port, failures)), neighbour(replace(target, project="bad")):
                beside = small_stacks(target, SECONDS)
            Client(target).call("GET", "/stacks")
            high, peak = quantiles(beside, n=100, method="inclusive")[-1], mebibytes(service.engine, "VmHWM")
            row(name, len(beside), 1000 * median(beside), 1000 * high, peak)
            at_most(f"seconds at the 99th percentile, against {alone:.3f} alone", high, max(1, 10 * alone))
            at_most(f"probes that failed {failures[:3] or ''}", len(failures), 0)
            at_most("MiB at the peak", peak, HARD_CAP)
