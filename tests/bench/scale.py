"""What ten times the size costs, and what more workers bring."""

from __future__ import annotations

import time
from statistics import median

from driver import PHASES, Run, life
from report import at_least, at_most, row
from services import mebibytes, settle
from workloads import TEST, Workload, chain, fan_in, many_stacks, nested, wide

SIZES = {"width": (wide, 1000), "depth": (chain, 300), "fan-in": (fan_in, 1000), "members": (nested, 200), "stacks": (many_stacks, 100)}
REPEATS = 3
SLOTS, STEPS, WAIT = 8, 256, 0.4


def cost(workload: Workload) -> list[float]:
    """The seconds of each phase, and last the MiB above those of a new process."""
    with settle("SQLite") as service:
        idle = mebibytes(service.engine, "VmRSS")
        seconds = [phase.seconds for phase in life(service.target(), workload).values()]
        return [*seconds, mebibytes(service.engine, "VmHWM") - idle]


def sizes() -> None:
    row("seconds", *PHASES, "MiB")
    for name, (shape, size) in SIZES.items():
        small, large = ([median(it) for it in zip(*(cost(shape(TEST, n)) for _ in range(REPEATS)), strict=True)] for n in (size, 10 * size))
        row(f"{name} {size}", *small)
        row(f"{name} {10 * size}", *large)
        *times, memory = (more / less for more, less in zip(large, small, strict=True))
        row("times as much", *times, memory)
        at_most(f"times the time for the {name}, in the worst phase", max(times), 13)
        at_most(f"times the memory for the {name}", memory, 10)


def workers() -> None:
    seconds = {}
    row(f"{STEPS} steps of {WAIT} s, {SLOTS} slots each", "seconds")
    with settle("PostgreSQL", "--no-worker") as service:
        for count in 1, 2, 4, 8:
            while len(service.deployment.workers) < count:
                service.deployment.add("worker", f"--slots={SLOTS}")
            # The engine's list of workers may be this old.
            time.sleep(0.5)
            # Untimed, for each worker to open its connections.
            Run(service.target(), wide(TEST, 2 * SLOTS * count, wait_secs=WAIT)).phase("create")
            runs = (Run(service.target(), wide(TEST, STEPS, wait_secs=WAIT)) for _ in range(REPEATS))
            seconds[count] = median(run.phase("create").seconds for run in runs)
            row(f"{count} workers", seconds[count])
    at_least("the least share of linear", min(seconds[1] / count / seconds[count] for count in (2, 4, 8)), 0.8)


def sharing() -> None:
    """More workers cannot speed up a tree whose commits are the limit, and must not make it dearer."""
    cpu = {}
    row("a tree of 11,000 resources", "CPU seconds")
    with settle("PostgreSQL", "--no-worker") as service:
        for count in 1, 4:
            while len(service.deployment.workers) < count:
                service.deployment.add("worker")
            time.sleep(0.5)
            target = service.with_database()
            cpu[count] = median(Run(target, nested(TEST, 500, extra=17)).phase("create").cpu for _ in range(REPEATS))
            row(f"{count} workers", cpu[count])
    at_most("times the CPU of one tree on 4 workers", cpu[4] / cpu[1], 1.2)
