"""Measures Settle, starting and stopping all that it is compared with. Exits with 1 if a goal is missed."""

from __future__ import annotations

import argparse

import against_heat
import against_tofu
import at_rest
import growth
import imports
import neighbours
import on_cloud
import scale
import soak
import tree
import watchers
from report import missed

SUITES = {
    "idle": at_rest.idle,
    "tree": tree.main,
    "sizes": scale.sizes,
    "growth": growth.ten_times,
    "member": growth.one_more_member,
    "neighbours": neighbours.main,
    "watchers": watchers.main,
    "workers": scale.workers,
    "sharing": scale.sharing,
    "waiting": at_rest.waiting,
    "reads": at_rest.reads,
    "tofu": against_tofu.main,
    "providers": against_tofu.with_providers,
    "heat": against_heat.main,
    "import": imports.main,
    "cloud": on_cloud.main,
    "soak": soak.main,
}


def main() -> int:
    parser = argparse.ArgumentParser("tests/bench/run", description=__doc__, epilog="SETTLE names the binary; by default a release is built.")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all but the soak)")
    names = parser.parse_args().suites or [name for name in SUITES if name != "soak"]
    if unknown := set(names) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    for name in names:
        print(f"== {name}", flush=True)
        SUITES[name]()
    print(f"goals missed: {len(missed)}", *missed, sep="\n  ")
    return 1 if missed else 0


if __name__ == "__main__":
    raise SystemExit(main())
