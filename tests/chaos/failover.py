"""The loss of a cluster's write node, under steady load, with a URL that names every node.

Before that, Galera is put through first starts on all its nodes at once.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import select
import subprocess
import time
from pathlib import Path

from common import free_port, scratch, until
from databases import MariaDb, Postgres, Server, start_galera
from deployment import Deployment
from ledger import Ledger
from load import Load, judge

#: Before the loss, and again after it.
OPERATIONS = 200
#: How many empty databases are raced for.
RACES = 20


def race(folder: Path, nodes: list[MariaDb], database: str) -> None:
    """Three processes on each node set up one database. One is killed, and the others must serve."""
    assert nodes[0].query(f"CREATE DATABASE {database}") is not None
    processes: list[subprocess.Popen[bytes]] = []
    with contextlib.ExitStack() as stack, (folder / f"{database}.log").open("ab") as log:
        for node in nodes * 3:
            url = node.url().removesuffix(node.options) + database
            command = [os.environ["SETTLE"], "serve", f"--database={url}", f"--listen=127.0.0.1:{free_port()}"]
            process = stack.enter_context(subprocess.Popen(command, env={"HOME": str(folder)}, stdout=subprocess.PIPE, stderr=log))
            stack.callback(process.kill)
            processes.append(process)
        until("the first table", lambda: nodes[0].query(f"SHOW TABLES FROM {database}"))
        processes.pop(0).kill()
        for process in processes:
            assert process.stdout
            assert select.select([process.stdout], [], [], 120)[0] and process.stdout.readline(), "a process did not start"
    assert len({str(node.query(f"SELECT * FROM {database}.settle_format")) for node in nodes}) == 1


def trial(name: str) -> None:
    with scratch() as folder, contextlib.ExitStack() as stack:
        galera = [MariaDb(folder / f"node-{number}") for number in range(3) if name == "galera"]
        pair = [Postgres(folder / role) for role in ["primary", "standby"] if name == "postgres"]
        nodes: list[Server] = [*galera, *pair]
        for node in nodes:
            stack.callback(node.crash)
        if galera:
            start_galera(galera)
            for number in range(RACES):
                race(folder, galera, f"race_{number}")
            print(f"galera: {RACES} databases were each set up through all nodes at once")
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
