"""Every shape and phase under Heat and under Settle, on one MariaDB server, whose CPU counts for both."""

from __future__ import annotations

from dataclasses import replace
from statistics import geometric_mean, median

from driver import Cost, Target, life
from report import at_least, row
from services import heat, settle
from workloads import SHAPES, TEST, VALUE, many_stacks

Cells = dict[tuple[str, str, str], Cost]


def cells(target: Target) -> Cells:
    # Untimed, for code to be loaded and connections opened.
    for kind in VALUE, TEST:
        life(target, many_stacks(kind, 4))
    target = replace(target, idle=median(target.next_second() for _ in range(9)))
    return {
        (kind.name, name, phase): cost
        for kind in (VALUE, TEST)
        for name, (shape, size) in SHAPES.items()
        for phase, cost in life(target, shape(kind, size)).items()
    }


def ratios(theirs: Cells, ours: Cells, kind: str = "") -> tuple[list[float], list[float]]:
    """Of CPU, and of wall time."""
    keys = [key for key in ours if key[0].startswith(kind)]
    return [theirs[key].cpu / ours[key].cpu for key in keys], [theirs[key].seconds / ours[key].seconds for key in keys]


def main() -> None:
    with heat(HEAT_PEER_NO_SLEEP="1") as peer:
        with settle(peer.database_for_settle()) as service:
            ours = cells(service.target(peer.pids("mariadb")))
        sleepless = cells(peer.target())
    with heat(HEAT_PEER_NO_SLEEP="0") as peer:
        stock = cells(peer.target())

    row("seconds, and seconds of CPU", "Settle", "CPU", "Heat", "CPU", "stock Heat", "CPU")
    for key in ours:
        row(" ".join(key), *(figure for side in (ours, sleepless, stock) for figure in (side[key].seconds, side[key].cpu)))
    row("times less than", "CPU", "wall", "worst wall")
    for name, theirs in ("Heat", sleepless), ("stock Heat", stock):
        for kind in VALUE.name, TEST.name, "":
            cpu, wall = ratios(theirs, ours, kind)
            row(f"{name}, {kind or 'both'}", geometric_mean(cpu), geometric_mean(wall), min(wall))
    cpu, wall = ratios(sleepless, ours)
    at_least("times less CPU than Heat", geometric_mean(cpu), 150)
    at_least("times less wall time than Heat", geometric_mean(wall), 50)
    at_least("the same, in the worst cell", min(wall), 10)
