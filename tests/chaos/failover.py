"""The loss of a cluster's write node, under steady load, with a URL that names every node."""

from __future__ import annotations

import argparse
import contextlib
import time

from common import scratch, until
from databases import MariaDb, Postgres, Server, start_galera
from deployment import Deployment
from ledger import Ledger
from load import Load, judge

#: Before the loss, and again after it.
OPERATIONS = 200


def trial(name: str) -> None:
    with scratch() as folder, contextlib.ExitStack() as stack:
        galera = [MariaDb(folder / f"node-{number}") for number in range(3) if name == "galera"]
        pair = [Postgres(folder / role) for role in ["primary", "standby"] if name == "postgres"]
        nodes: list[Server] = [*galera, *pair]
        for node in nodes:
            stack.callback(node.crash)
        if galera:
            start_galera(galera)
        else:
            pair[0].initialise()
            pair[0].start()
            pair[1].follow(pair[0])

        # A standby that is named first must be passed over.
        ports, ledger = [node.port for node in (galera or pair[::-1])], Ledger()
        deployment = Deployment(folder, nodes[0].url(*ports), ledger.variables())
        stack.callback(deployment.close)
        for words in [["serve", "--no-worker"]] * 2 + [["worker"]] * 3:
            deployment.add(*words)
        load = Load([engine.port for engine in deployment.engines], ledger, users=24, seed=0)

        def reaches(count: int) -> None:
            until(f"{count} operations", lambda: load.operations.total() >= count or load.problems, 300)

        reaches(OPERATIONS)
        nodes[0].crash()
        lost_at = time.monotonic()
        if pair:
            time.sleep(2)
            assert pair[1].query("SELECT pg_promote()") == [(True,)]
        # Each user may have had one answer on its way.
        before = load.operations.total()
        reaches(before + len(load.users) + 1)
        gap = time.monotonic() - lost_at
        reaches(before + OPERATIONS)
        doctor = deployment.doctor()
        wrong = load.finish() | {"otherwise wrong": [*deployment.escaped(), *filter(None, [doctor])]}
        print(f"{name}: {before} operations before the loss and {load.operations.total() - before} after; flowing again in {gap:.1f} s")
        judge(wrong)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["galera", "postgres"])
    only = parser.parse_args().only
    for name in [only] if only else ["galera", "postgres"]:
        trial(name)


if __name__ == "__main__":
    main()
