"""Drive the service with OpenTofu's OpenStack provider, Ansible's modules and Horizon's pages.

Each scenario has a new project on minicloud, which must end empty. No tool asks a registry or
looks for updates: each is given only what `tests/heat/run` has installed.
"""

from __future__ import annotations

import argparse
import re
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from scenario.cloud import Cloud, attempt, new_project
from tool import dashboard, opentofu, playbook


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--url", required=True, help="http://127.0.0.1:PORT")
    parser.add_argument("--opentofu", required=True, type=Path, help="the conda environment with OpenTofu and the provider")
    parser.add_argument("--only", default="", metavar="REGEX", help="only the scenarios that match")
    args = parser.parse_args()
    scenarios: dict[str, Callable[[Cloud], None]] = {
        "opentofu-lifecycle": partial(opentofu.lifecycle, args.opentofu),
        "opentofu-failure": partial(opentofu.failure, args.opentofu),
        "ansible-lifecycle": partial(playbook.play, "lifecycle.yaml"),
        "ansible-failure": partial(playbook.play, "failure.yaml"),
        "horizon-lifecycle": dashboard.lifecycle,
        "horizon-pages": dashboard.pages,
        "horizon-hidden-parameters": dashboard.hidden_parameters,
        "horizon-failure": dashboard.failure,
        "horizon-paging": dashboard.paging,
        "horizon-catalog": dashboard.catalog,
    }
    chosen = {name: run for name, run in scenarios.items() if re.search(args.only, name)}
    failed = 0
    for name, run in chosen.items():
        started = time.monotonic()
        with new_project(args.url, "member") as cloud:
            problems = attempt(cloud, run)
            for stack in cloud.heat.call("GET", "/stacks")["stacks"]:
                cloud.heat.delete(f"/stacks/{stack['stack_name']}/{stack['id']}")
        failed += bool(problems)
        print(f"{'FAIL' if problems else 'ok  '} {name} ({time.monotonic() - started:.0f} s)", *problems, sep="\n     ", flush=True)
    print(f"{len(chosen) - failed} passed, {failed} failed")
    return 1 if failed or not chosen else 0


if __name__ == "__main__":
    sys.exit(main())
