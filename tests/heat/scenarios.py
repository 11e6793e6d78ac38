"""Run end-to-end scenarios against an orchestration service and the minicloud behind it.

Each scenario has a new project. It asks the cloud itself what exists there, and fails if anything
is left over or missing at the end.

Heat 27 passes every scenario but those that `--list` shows with what it does instead.
`--as-heat` leaves those out. On a busy machine Heat can also fail `no-valid-host`: Nova shows ERROR
a moment before it shows the fault, and Heat then reports "Message: Unknown".
"""

from __future__ import annotations

import argparse
import os
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from heatapi import Refused
from scenario.access import other_project
from scenario.cloud import Cloud, attempt, new_project
from scenario.deployments import complaint, deploy, deployment_fails, wait_fails
from scenario.expect import Wrong
from scenario.infrastructure import (
    gone_then_delete,
    gone_then_repair,
    no_valid_host,
    web_lifecycle,
)
from scenario.snapshots import snapshot_half_made, snapshot_half_made_deleted, snapshots


@dataclass(frozen=True)
class Scenario:
    run: Callable[[Cloud], None]
    heat_instead: str = ""


LEAKS_IMAGES = "reaches DELETE_COMPLETE, but leaves the snapshots' images in Glance"
LOSES_SIGNAL = "accepts the signal, fails to store it, and stays CREATE_IN_PROGRESS"
BY_KEYSTONE = {"polling": "POLL_SERVER_HEAT", "signalling": "HEAT_SIGNAL"}
SCENARIOS = {
    "web-lifecycle": Scenario(web_lifecycle),
    "no-valid-host": Scenario(no_valid_host),
    "snapshots-deleted-first": Scenario(partial(snapshots, True)),
    "snapshots-go-with-stack": Scenario(partial(snapshots, False), LEAKS_IMAGES),
    "snapshot-half-made": Scenario(snapshot_half_made, LEAKS_IMAGES),
    "snapshot-half-made-deleted": Scenario(
        snapshot_half_made_deleted, "answers 204, logs a TypeError, and never removes the snapshot"
    ),
    "deploy-in-root": Scenario(partial(deploy, "together.yaml", {})),
    "deploy-in-child": Scenario(partial(deploy, "in-child.yaml", {})),
    "deploy-in-child-and-root": Scenario(partial(deploy, "child-and-root.yaml", {})),
    "deploy-in-siblings": Scenario(partial(deploy, "siblings.yaml", {})),
    "deploy-in-siblings-by-keystone": Scenario(partial(deploy, "siblings.yaml", BY_KEYSTONE)),
    "text-deployment-30kb-of-27": Scenario(partial(deployment_fails, 27, complaint("磁盘é", 30_000))),
    "text-deployment-300kb": Scenario(
        partial(deployment_fails, 2, complaint("磁盘é", 300_000)), f"{LOSES_SIGNAL} (the text overflows a column)"
    ),
    "text-deployment-emoji": Scenario(
        partial(deployment_fails, 2, complaint("💥", 200)), f"{LOSES_SIGNAL} (in a database of 3-byte utf8)"
    ),
    "text-wait-300kb": Scenario(partial(wait_fails, 2, complaint("磁盘é", 300_000))),
    "text-wait-emoji": Scenario(
        partial(wait_fails, 2, complaint("💥", 200)),
        "stays CREATE_IN_PROGRESS, and then DELETE_IN_PROGRESS (in a database of 3-byte utf8)",
    ),
    "gone-then-delete": Scenario(gone_then_delete),
    "gone-then-repair": Scenario(gone_then_repair),
    "other-project": Scenario(other_project),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--url", help="http://127.0.0.1:PORT")
    parser.add_argument("--only", default="", help="a regular expression on scenario names")
    parser.add_argument("--as-heat", action="store_true", help="leave out the scenarios that Heat fails")
    parser.add_argument("--list", action="store_true")
    args = parser.parse_args()
    chosen = {n: s for n, s in SCENARIOS.items() if re.search(args.only, n) and not (args.as_heat and s.heat_instead)}
    if args.list:
        for name, scenario in chosen.items():
            print(name + (scenario.heat_instead and f"\n  Heat: {scenario.heat_instead}"))
        return 0
    if not args.url or "OS_AUTH_URL" not in os.environ:
        parser.error('needs --url, and the settings from `eval "$(minicloud env)"`')

    failed = 0
    for name, scenario in chosen.items():
        started = time.monotonic()
        try:
            with new_project(args.url, "member") as cloud:
                problems = attempt(cloud, scenario.run)
        except (Wrong, Refused, OSError) as error:
            problems = [f"cannot take stock: {error}"]
        failed += bool(problems)
        print(f"{'FAIL' if problems else 'ok  '} {name} ({time.monotonic() - started:.0f} s)", *problems, sep="\n     ", flush=True)
    print(f"{len(chosen) - failed} passed, {failed} failed")
    return 1 if failed or not chosen else 0


if __name__ == "__main__":
    sys.exit(main())
