"""Half an hour of 200 projects, with bad neighbours and killed workers. Nothing may stick, or keep growing."""

from __future__ import annotations

import contextlib
import itertools
import os
import random
import signal
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from statistics import median

from common import until
from driver import Run
from neighbours import (
    HARD_CAP,
    MEMORY,
    NEIGHBOURS,
    large_values,
    probe,
    repeating,
    slow_neutron,
)
from report import at_most, row
from services import mebibytes, settle
from workloads import TEST, nested

MINUTES = float(os.environ.get("SOAK_MINUTES", "30"))
PROJECTS, USERS, WORKERS = 200, 4, 3
#: How long each neighbour stays, and the time between two kills.
VISIT, KILLS = 10, 10
#: History has to end, or the database could not stay flat.
OPTIONS = MEMORY, "--keep-deleted=20s", "--keep-events=20s"


def main() -> None:
    with settle("PostgreSQL", MEMORY, "--no-worker", variables=slow_neutron().variables()) as service:
        deployment, database, rng = service.deployment, service.postgres, random.Random(1)
        assert database
        workers = [deployment.add("worker", *OPTIONS) for _ in range(WORKERS)]
        target, counts, failures = replace(service.target(), cpu=float), Counter[str](), list[str]()
        # Each project has a stack for the whole time, which is updated again and again.
        lasting = [Run(replace(target, project=f"p{at}"), nested(TEST, 2)) for at in range(PROJECTS)]
        for run in lasting:
            run.phase("create")
        samples: list[tuple[float, ...]] = []

        def use() -> None:
            run = lasting.pop(0)
            run.stacks[0].workload = nested(TEST, rng.randint(1, 9))
            knob = str(rng.random())
            run.time("UPDATE", knob)
            run.verify("UPDATE", knob)
            lasting.append(run)
            passing = Run(run.target, nested(TEST, 2))
            passing.phase("create")
            passing.phase("delete")
            counts["operations"] += 3
            time.sleep(0.2)

        def kill() -> None:
            """The first worker stays, so that its memory can be followed."""
            time.sleep(KILLS)
            victim = rng.choice(workers[1:])
            deployment.end(victim, signal.SIGKILL)
            deployment.start(victim)
            counts["kills"] += 1

        def sample() -> None:
            sums = (f"(SELECT coalesce(sum(length(body)), 0) FROM {it})" for it in ("stacks", "resources", "events", "contents"))
            [(stored,)] = database.query(f"SELECT {' + '.join(sums)}") or []
            samples.append((mebibytes(service.engine, "VmRSS"), mebibytes(workers[0], "VmRSS"), float(stored) / 2**20))

        neighbours, end = NEIGHBOURS | {"1,000 values of 4 MB": partial(large_values, members=100)}, time.monotonic() + 60 * MINUTES
        with contextlib.ExitStack() as meanwhile:
            for work, threads in (use, USERS), (kill, 1), (partial(probe, target.port, failures), 1):
                meanwhile.enter_context(repeating(work, threads))
            for turn in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
                for neighbour in neighbours.values():
                    with neighbour(replace(target, project="bad")):
                        time.sleep(VISIT)
                    counts["bad neighbours"] += 1
                sample()
                row(f"MiB after round {turn + 1}: serve, worker, rows", *samples[-1])
        until("every stack to settle", lambda: database.query("SELECT count(*) FROM stacks WHERE status = 'IN_PROGRESS'") == [(0,)])
        row("done", *(f" {count} {what}" for what, count in counts.items()))
        at_most("MiB at the peak", max(mebibytes(it, "VmHWM") for it in (service.engine, workers[0])), HARD_CAP)
        at_most(f"probes that failed {failures[:3] or ''}", len(failures), 0)
        third = max(1, len(samples) // 3)
        for at, what in enumerate(["the memory of serve", "the memory of a worker", "the stored rows"]):
            middle, last = (median(it[at] for it in part) for part in (samples[-2 * third : -third], samples[-third:]))
            at_most(f"{what} in the last third, over the third before", last / middle, 1.2)
        wrong = [*filter(None, [deployment.doctor()]), *deployment.escaped()]
        at_most(f"stuck stacks, escaped errors and deaths {wrong[:3] or ''}", len(wrong), 0)
