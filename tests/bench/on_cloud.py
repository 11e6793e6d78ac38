"""Twenty servers with ports and volumes on minicloud, under each product: the time, and the calls to the cloud."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from common import Json, free_port
from driver import Run, Target
from report import at_most, row
from services import HEAT_PORT, SERVERS, heat, settle
from workloads import KNOB, Workload, hot

COUNT = 20
LOGS = Path(os.environ.get("MINICLOUD_DIR", Path(tempfile.gettempdir()) / "minicloud")) / "log"


def minicloud(*words: str) -> str:
    return subprocess.run([SERVERS / "minicloud/minicloud", *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def login(user: str) -> dict[str, str]:
    return dict(word.split("=", 1) for word in shlex.split(minicloud("env", user)) if word.startswith("OS_") and "=" in word)


@contextlib.contextmanager
def cloud() -> Iterator[None]:
    """One that is running is someone else's, and stays."""
    with contextlib.ExitStack() as stack:
        try:
            minicloud("status")
        except subprocess.CalledProcessError:
            stack.callback(minicloud, "down")
            minicloud("up")
        yield


def workload() -> Workload:
    network = {"network": {"get_resource": "network"}}
    resources: Json = {
        "network": {"type": "OS::Neutron::Net"},
        "subnet": {"type": "OS::Neutron::Subnet", "properties": network | {"cidr": "192.168.50.0/24"}},
    }
    for i in range(COUNT):
        server = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"port": {"get_resource": f"port{i}"}}]}
        attachment = {"instance_uuid": {"get_resource": f"server{i}"}, "volume_id": {"get_resource": f"volume{i}"}}
        resources |= {
            f"port{i}": {"type": "OS::Neutron::Port", "properties": network, "depends_on": "subnet"},
            f"volume{i}": {"type": "OS::Cinder::Volume", "properties": {"size": 1}},
            f"server{i}": {"type": "OS::Nova::Server", "properties": server},
            f"attachment{i}": {"type": "OS::Cinder::VolumeAttachment", "properties": attachment},
        }
    return Workload(hot(resources, KNOB), len(resources), lambda knob: knob)


def calls() -> Counter[str]:
    """All that each API has answered, the calls of the other services included."""
    return Counter({log.stem: log.read_bytes().count(b"\n") for log in sorted(LOGS.glob("*.access"))})


def trial(product: str, port: int) -> dict[str, tuple[float, int]]:
    variables = login("demo")
    [client] = [word.split("=", 1)[1] for word in shlex.split(minicloud("env")) if word.startswith("MINICLOUD_OPENSTACK=")]
    token = json.loads(subprocess.run([client, "token", "issue", "-fjson"], env=variables, check=True, stdout=subprocess.PIPE).stdout)
    run = Run(Target(port, token["project_id"], float, {"X-Auth-Token": token["id"]}), workload())
    figures = {}
    for action in "CREATE", "DELETE":
        before = calls()
        cost = run.time(action, "old")
        made = calls() - before
        run.verify(action, "old")
        # Only Nova calls Placement, and its periodic audit falls into one product's time or the other's.
        counted = made.total() - made["placement"]
        row(f"{product}, {action.lower()}", cost.seconds, counted, f"  {dict(made)}")
        figures[action.lower()] = cost.seconds, counted
    return figures


def main() -> None:
    row("", "seconds", "calls")
    with cloud():
        port = free_port()
        minicloud("register-orchestration", f"http://127.0.0.1:{port}")
        with settle("SQLite", "--auth=keystone", variables=login("heat"), port=port):
            ours = trial("Settle", port)
        with heat(HEAT_PEER_CLOUD="1", HEAT_PEER_NO_SLEEP="1"):
            theirs = trial("Heat", HEAT_PORT)
    for action, (seconds, count) in ours.items():
        at_most(f"the share of Heat's time, to {action}", seconds / theirs[action][0], 1)
        at_most(f"the share of Heat's calls, to {action}", count / theirs[action][1], 1)
