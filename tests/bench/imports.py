"""An import of 1,000 and of 10,000 small stacks from Heat's MariaDB."""

from __future__ import annotations

import os
import subprocess
import time
from pathlib import Path

from common import scratch
from driver import Run
from report import at_most, row
from services import Heat, heat
from workloads import TEST, many_stacks

SIZES = 1000, 10000
#: Room for the numbers of one stack's rows.
STRIDE = 1000
TABLES = "raw_template_files", "raw_template", "stack", "resource_properties_data", "resource", "resource_data", "event"


def copy_stack(peer: Heat, copies: range) -> None:
    """Copies the rows of Heat's first stack, each time with other ids. Heat would need hours to make as many."""
    script = "SET foreign_key_checks = 0;"
    for table in TABLES:
        cells = []
        for name, kind, *_ in (line.split("\t") for line in peer("sql", "-Ne", f"DESCRIBE {table}").splitlines()):
            if name == "user_creds_id":
                cells.append("NULL")
            elif name == "uuid" or (name in ("id", "stack_id", "root_stack_id") and "char" in kind):
                cells.append(f"CONCAT('00', LPAD(seq, 6, '0'), SUBSTRING({name}, 9))")
            elif name.endswith("id") and "int" in kind:
                cells.append(f"{name} + seq * {STRIDE}")
            else:
                cells.append("CONCAT('copy', seq)" if (table, name) == ("stack", "name") else f"`{name}`")
        first = "name NOT LIKE 'copy%'" if table == "stack" else f"id < {STRIDE}"
        script += f"INSERT INTO {table} SELECT {', '.join(cells)} FROM {table}, seq_{copies.start}_to_{copies.stop - 1} WHERE {first};"
    peer("sql", "-e", script + "UPDATE stack SET user_creds_id = NULL")


def run_import(peer: Heat, size: int) -> tuple[float, float]:
    """Its seconds and its peak MiB, into a new SQLite database."""
    config = Path(peer.variables["HEAT_PEER_DIR"], "etc/heat.conf.d")
    with scratch() as folder:
        began, command = time.monotonic(), [os.environ["SETTLE"], "import-heat", str(config), "--allow-running-heat"]
        with subprocess.Popen(command, env={"XDG_DATA_HOME": str(folder)}, stdout=subprocess.PIPE) as process:
            assert process.stdout
            imported = sum(line.endswith(b": imported\n") for line in process.stdout)
            usage = os.wait4(process.pid, 0)[2]
        assert imported == size, f"{imported} of {size} stacks were imported"
        return time.monotonic() - began, usage.ru_maxrss / 1024


def main() -> None:
    row("stacks", "seconds", "peak MiB")
    with heat(HEAT_PEER_NO_SLEEP="1") as peer:
        Run(peer.target(), many_stacks(TEST, 1)).phase("create")
        peer("down", "api", "engine-1", "rabbitmq")
        costs = []
        for have, size in zip((1, *SIZES), SIZES, strict=False):
            copy_stack(peer, range(have, size))
            costs.append(run_import(peer, size))
            row(size, *costs[-1])
    at_most("ten times the stacks, in time", costs[1][0] / costs[0][0], 13)
    at_most("MiB at the peak", costs[1][1], 512)
