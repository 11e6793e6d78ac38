"""Every fault, under steady load.

A run has five legs: PostgreSQL and MariaDB, each with tasks kept local and with every task sent over
gRPC, and PostgreSQL behind PgBouncer. Workers are killed throughout, while the other faults take turns.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import free_port, scratch
from databases import MariaDb, Postgres, Server, small_disk
from deployment import Deployment
from faults import TAKEOVER, Faults
from ledger import Ledger
from load import Load, judge
from pooler import PooledPostgres
from relay import Relay

LEGS: dict[str, tuple[type[Server], str]] = {
    "postgres-affinity": (Postgres, "affinity"),
    "mariadb-spread": (MariaDb, "spread"),
    "pgbouncer-affinity": (PooledPostgres, "affinity"),
    "postgres-spread": (Postgres, "spread"),
    "mariadb-affinity": (MariaDb, "affinity"),
}


def skewed(hours: int) -> dict[str, str]:
    [library] = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    return {"LD_PRELOAD": str(library), "FAKETIME": f"{hours:+}h", "DONT_FAKE_MONOTONIC": "1"}


def deploy(deployment: Deployment, server: Server, dispatch: str, workers: int) -> tuple[Relay, Relay]:
    option, port = f"--dispatch={dispatch}", free_port()
    to_database, from_peers = Relay(server.entrance), Relay(port)
    for _ in range(2):
        deployment.add("serve", "--no-worker", option)
    through_relay = {"SETTLE_DATABASE": server.url(to_database.port)}
    deployment.add("worker", option, f"--advertise=http://127.0.0.1:{from_peers.port}", variables=through_relay, port=port)
    for variables in [skewed(+2), skewed(-2)] + [{}] * (workers - 3):
        deployment.add("worker", option, variables=variables)
    return to_database, from_peers


def rage(faults: Faults, load: Load, args: argparse.Namespace) -> None:
    """Goes on until there have been enough kills and operations, and every fault has had its turn."""
    others = [faults.freeze_in_transaction, faults.terminate, faults.kill_engine, faults.crash_database, faults.cut_from_database]
    if not args.short:
        others += [faults.freeze, faults.cut_from_peers, faults.freeze, faults.fill_disk]
    over = threading.Event()

    def repeat(work: Callable[[], None], pause: float) -> None:
        while not over.wait(pause):
            work()

    with ThreadPoolExecutor() as pool:
        running = [pool.submit(repeat, faults.kill, args.pause), pool.submit(repeat, faults.watch_takeovers, 0.1)]
        poison = pool.submit(lambda: None if args.short else faults.poison())
        try:
            for turn, fault in enumerate(itertools.cycle(others)):
                enough = faults.counts["worker kills"] >= args.kills and load.operations.total() >= args.operations and faults.takeovers
                if (enough and turn >= len(others) and poison.done()) or load.problems or any(it.done() for it in running):
                    break
                faults.turns.append((time.monotonic(), fault.__name__))
                fault()
                time.sleep(1 if args.short else 4)
        finally:
            over.set()
        for future in [*running, poison]:
            future.result()


def leg(name: str, args: argparse.Namespace, totals: Counter[str], takeovers: list[float]) -> None:
    kind, dispatch = LEGS[name]
    with scratch() as folder, contextlib.ExitStack() as stack:
        server, ledger, began = kind(folder / "database"), Ledger(), time.monotonic()
        if not args.short:
            stack.enter_context(small_disk(server))
        stack.callback(server.close)
        server.initialise()
        server.start()
        deployment = Deployment(folder, server.url(), ledger.variables())
        stack.callback(deployment.close)
        faults = Faults(deployment, server, ledger, deploy(deployment, server, dispatch, args.workers), args.seed)
        load = Load([engine.port for engine in deployment.engines], ledger, args.users, args.seed)
        rage(faults, load, args)
        doctor = deployment.doctor()
        wrong = load.finish()
        faults.watch_takeovers()
        wrong["otherwise wrong"] = [*faults.wrong, *deployment.escaped(), *filter(None, [doctor]), *faults.dead]

        counts = faults.counts + ledger.counts + Counter(operations=load.operations.total())
        print(f"{name}, {time.monotonic() - began:.0f} s: {spelled(counts)}")
        totals.update(counts)
        takeovers += faults.takeovers
        judge(wrong)


def spelled(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {what}" for what, count in counts.most_common())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="three brief legs, without the slow faults or those that need root")
    parser.add_argument("--leg", action="append", choices=LEGS, help="only this one")
    parser.add_argument("--kills", type=int, default=250, help="the fewest in each leg")
    parser.add_argument("--operations", type=int, default=2500, help="the fewest in each leg")
    parser.add_argument("--users", type=int, default=48)
    parser.add_argument("--workers", type=int, default=9)
    parser.add_argument("--pause", type=float, default=1, help="seconds between kills")
    parser.add_argument("--seed", type=int, default=0, help="of the templates and the choice of victims")
    if parser.parse_args().short:
        parser.set_defaults(kills=8, operations=40, users=8, workers=4, pause=3)
    args = parser.parse_args()

    totals: Counter[str] = Counter()
    takeovers: list[float] = []
    for name in args.leg or list(LEGS)[: 3 if args.short else None]:
        leg(name, args, totals, takeovers)
    takeovers.sort()
    median, high = (takeovers[math.ceil(share * len(takeovers)) - 1] for share in (0.5, 0.99))
    print(f"in all: {spelled(totals)}")
    print(f"{len(takeovers)} takeovers: median {median:.1f} s, 99th percentile {high:.1f} s, longest {takeovers[-1]:.1f} s")
    # A short run has too few for a percentile, and its few workers may all be young.
    return 0 if high <= (3 * TAKEOVER if args.short else TAKEOVER) else 1


if __name__ == "__main__":
    raise SystemExit(main())
