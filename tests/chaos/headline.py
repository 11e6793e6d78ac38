"""Kill an engine under running stacks, start it again, and count the stacks that never settle.

Both products run on MariaDB, and get the same requests through the same client.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from caller import Client
from common import Json, scratch, until
from databases import MariaDb
from deployment import Deployment
from load import template

PEER = Path(__file__).resolve().parents[1] / "servers" / "heat-peer"
STACKS = 8
#: Three times the stacks' own timeout.
WAIT_LIMIT = 180


def slow(*after: str) -> Json:
    return {"type": "OS::Heat::TestResource", "depends_on": list(after), "properties": {"action_wait_secs": {"create": 15}}}


def trial(product: str, client: Client, kill_and_restart: Callable[[], None]) -> Counter[str]:
    request = {"template": template({"first": slow(), "second": slow("first")}), "timeout_mins": 1}
    paths = []
    for number in range(STACKS):
        status, reply = client.call("POST", "/stacks", {"stack_name": f"s{number}", **request})
        assert status == 201, reply
        paths.append(f"/stacks/s{number}/{reply['stack']['id']}")

    def is_running(path: str) -> bool:
        return any(it["resource_status"] == "CREATE_IN_PROGRESS" for it in client.call("GET", path + "/resources")[1]["resources"])

    def states() -> Counter[str]:
        time.sleep(1)
        return Counter(it["stack_status"] for it in client.call("GET", "/stacks")[1]["stacks"])

    until("every stack to be at work", lambda: all(map(is_running, paths)))
    kill_and_restart()
    began = time.monotonic()
    with contextlib.suppress(TimeoutError):
        until("the stacks to settle", lambda: not states()["CREATE_IN_PROGRESS"], WAIT_LIMIT)
    ended = states()
    print(f"{product}, {time.monotonic() - began:.0f} s after the restart: {dict(ended)}", flush=True)
    return ended


def with_heat(folder: Path) -> None:
    def peer(*words: str) -> str:
        variables = os.environ | {"HEAT_PEER_CLOUD": "0"}
        return subprocess.run([PEER, "-d", folder, *words], env=variables, check=True, stdout=subprocess.PIPE, text=True).stdout

    def kill_and_restart() -> None:
        for pid in re.findall(r"(?<!\S)\d+\b", peer("engine-pids")):
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        peer("start-engine")

    try:
        peer("up")
        [(port, project)] = re.findall(r"HEAT_URL=\W?http://127.0.0.1:(\d+)/v1/(\w+)", peer("env"))
        trial("Heat", Client([int(port)], project), kill_and_restart)
    finally:
        peer("down")


def with_settle(folder: Path) -> Counter[str]:
    with contextlib.ExitStack() as stack:
        server = MariaDb(folder / "database")
        stack.callback(server.crash)
        server.initialise()
        server.start()
        deployment = Deployment(folder, server.url(), {})
        stack.callback(deployment.close)
        engine = deployment.add("serve")

        def kill_and_restart() -> None:
            deployment.end(engine, signal.SIGKILL)
            deployment.start(engine)

        return trial("Settle", Client([engine.port]), kill_and_restart)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with scratch() as folder:
        with_heat(folder / "heat")
        if with_settle(folder) != {"CREATE_COMPLETE": STACKS}:
            raise SystemExit(1)


if __name__ == "__main__":
    main()
