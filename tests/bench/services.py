"""Starts the two products and their databases, and reads what their processes have used."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from common import scratch
from databases import Postgres
from deployment import Deployment, Member
from driver import Target

SERVERS = Path(__file__).resolve().parents[1] / "servers"
HEAT_PORT = 21104


def cpu_seconds(pids: Iterable[int]) -> float:
    """From each process's own clock, since the ticks in /proc are longer than many an operation."""
    return sum(time.clock_gettime((~pid << 3) | 2) for pid in pids)


def family_cpu_seconds(parent: int) -> float:
    """Of a process and its children, with those that have ended."""
    total = cpu_seconds([parent])
    for child in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
        with contextlib.suppress(OSError):
            total += cpu_seconds([int(child)])
    fields = Path(f"/proc/{parent}/stat").read_text().rsplit(")", 1)[1].split()
    return total + sum(map(int, fields[13:15])) / os.sysconf("SC_CLK_TCK")


def mebibytes(member: Member, field: str) -> float:
    """VmRSS is what a process has in memory now, and VmHWM the most that it has had."""
    assert member.process
    [size] = re.findall(rf"{field}:\s*(\d+) kB", Path(f"/proc/{member.process.pid}/status").read_text())
    return int(size) / 1024


@dataclass
class Settle:
    deployment: Deployment
    engine: Member
    #: Its database, unless that is a file.
    postgres: Postgres | None

    def target(self, others: Iterable[int] = ()) -> Target:
        members = self.deployment.engines + self.deployment.workers
        pids = [member.process.pid for member in members if member.process] + list(others)
        return Target(self.engine.port, "bench", lambda: cpu_seconds(pids))

    def with_database(self) -> Target:
        """The same, and PostgreSQL's CPU counts too."""
        assert self.postgres
        target, server = self.target(), int((self.postgres.data / "postmaster.pid").read_text().split()[0])
        return replace(target, cpu=lambda: target.cpu() + family_cpu_seconds(server))


@contextlib.contextmanager
def settle(database: str, *options: str, variables: dict[str, str] | None = None, port: int = 0) -> Iterator[Settle]:
    """A `settle serve` on a new "SQLite" or "PostgreSQL" database, or on the one at a URL."""
    with scratch() as folder, contextlib.ExitStack() as stack:
        postgres = None
        if database == "PostgreSQL":
            postgres = Postgres(folder / "database")
            stack.callback(postgres.crash)
            postgres.initialise()
            postgres.start()
            database = postgres.url()
        elif database == "SQLite":
            database = f"sqlite://{folder}/settle.db"
        deployment = Deployment(folder, database, variables or {})
        stack.callback(deployment.close)
        yield Settle(deployment, deployment.add("serve", *options, port=port), postgres)


class Heat:
    """The real Heat, with its RabbitMQ and its MariaDB."""

    def __init__(self, folder: Path, **variables: str) -> None:
        venv = os.environ.get("HEAT_PEER_VENV", str(Path(os.environ["python"]).parents[2] / "heat"))
        own = {"HEAT_PEER_DIR": str(folder), "HEAT_PEER_VENV": venv, "HEAT_PEER_PORT": str(HEAT_PORT), "HEAT_PEER_CLOUD": "0"}
        self.variables = os.environ | own | variables

    def __call__(self, *words: str) -> str:
        return subprocess.run([SERVERS / "heat-peer", *words], env=self.variables, check=True, stdout=subprocess.PIPE, text=True).stdout

    def pids(self, service: str = "") -> list[int]:
        lines = (line.split() for line in self("pids").splitlines() if line.startswith(service))
        return [int(pid) for line in lines for pid in line[1:]]

    def target(self) -> Target:
        pids = self.pids()
        return Target(HEAT_PORT, "admin", lambda: cpu_seconds(pids))

    def database_for_settle(self) -> str:
        """A database on Heat's own server, so that the settings are the same."""
        user = "settle@'127.0.0.1'"
        self("sql", "-e", f"CREATE DATABASE settle; CREATE USER {user} IDENTIFIED BY 'settle'; GRANT ALL ON settle.* TO {user}")
        return f"mysql://settle:settle@127.0.0.1:{HEAT_PORT + 1}/settle"


@contextlib.contextmanager
def heat(**variables: str) -> Iterator[Heat]:
    with scratch() as folder:
        peer = Heat(folder, **variables)
        try:
            peer("up")
            yield peer
        finally:
            peer("down")
