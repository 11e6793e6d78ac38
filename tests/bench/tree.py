"""A tree of 1,000 nested stacks and 22,000 TestResources, and the floor under its time.

The floor is the bare database, with no client, writing what the protocol requires: each stack and each
resource twice (begun, and complete), the events, and a sync point for each resource that comes and goes.
It copies the rows of the real tree into tables with the same indexes and settings, with one statement for each, and
then makes one commit for each level of the graph. The time of the final rows alone is shown beside it.
"""

from __future__ import annotations

import contextlib
import sqlite3
import time
from collections.abc import Callable
from statistics import median

from driver import PHASES, Run, Wrong
from report import at_most, row
from services import Settle, mebibytes, settle
from workloads import TREE, TREE_LEVELS

TABLES = "trees", "stacks", "resources", "events", "sync_points"
#: The size of a new sync point's sealed body. It grows to over 500.
POINT = 390
REPEATS = 3


def floor(execute: Callable[[str], object], copy: str, whole: bool) -> float:
    """`copy` is a schema with empty tables. With a WHERE, SQLite writes rows and does not copy pages."""
    began = time.perf_counter()
    execute("BEGIN")
    for table in TABLES[:4]:
        execute(f"INSERT INTO {copy}.{table} SELECT * FROM {table} WHERE length(root) > 0")
    if whole:
        execute(f"INSERT INTO {copy}.sync_points SELECT id, root, stack, 0, created_at, NULL, 0, 0, substr(body, 1, {POINT}) FROM resources")
        for table in "stacks", "resources":
            execute(f"UPDATE {copy}.{table} SET status = 'DONE', body = substr(body, 2)")
        execute(f"DELETE FROM {copy}.sync_points WHERE length(root) > 0")
    execute("COMMIT")
    for _ in range(TREE_LEVELS):
        execute(f"UPDATE {copy}.trees SET revision = revision + 1")
    return time.perf_counter() - began


def floor_of(service: Settle, *, whole: bool) -> float:
    copy = "whole" if whole else "final"
    if server := service.postgres:

        def execute(sql: str) -> None:
            if server.query(sql) is None:
                raise Wrong(f"PostgreSQL refuses {sql}")

        execute(f"CREATE SCHEMA {copy}")
        for table in TABLES:
            [(options,)] = server.query(f"SELECT array_to_string(reloptions, ',') FROM pg_class WHERE oid = '{table}'::regclass") or []
            execute(f"CREATE TABLE {copy}.{table} (LIKE {table} INCLUDING ALL)" + (f" WITH ({options})" if options else ""))
        return floor(execute, copy, whole)
    folder = service.deployment.folder
    with contextlib.closing(sqlite3.connect(folder / "settle.db", isolation_level=None)) as real:
        with contextlib.closing(sqlite3.connect(folder / f"{copy}.db", isolation_level=None)) as bare:
            bare.execute("PRAGMA journal_mode = WAL")
            for (sql,) in real.execute("SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL"):
                bare.execute(sql)
        real.execute("ATTACH ? AS bare", [str(folder / f"{copy}.db")])
        real.executescript("PRAGMA bare.synchronous = FULL; PRAGMA bare.cache_size = -16384; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 8192")
        return floor(real.execute, "bare", whole)


def once(database: str) -> dict[str, float]:
    with settle(database) as service:
        run = Run(service.target(), TREE)
        figures = {"create": run.time(*PHASES["create"]).seconds, "MiB": mebibytes(service.engine, "VmHWM")}
        run.verify(*PHASES["create"])
        figures |= {"floor": floor_of(service, whole=True), "final rows": floor_of(service, whole=False)}
        figures |= {phase: run.phase(phase).seconds for phase in ("noop", "change", "delete")}
        return figures | {"MiB in all": mebibytes(service.engine, "VmHWM")}


def main() -> None:
    for database in "SQLite", "PostgreSQL":
        runs = [once(database) for _ in range(REPEATS)]
        figures = {name: median(run[name] for run in runs) for name in runs[0]}
        row(f"seconds, the median of {REPEATS}", *figures)
        row(database, *figures.values())
        at_most("times the floor", figures["create"] / figures["floor"], 4)
        at_most("MiB, through all phases and their checks", figures["MiB in all"], 512)
        at_most("the share of a create that an update with no change takes", figures["noop"] / figures["create"], 1 / 3)
