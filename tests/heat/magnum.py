"""Take Magnum's own Kubernetes template through its life on minicloud, as Magnum drives it.

No guest boots there. A stand-in finds each server's URL in the Ignition config that Nova was
given, polls it, and reports success for every script.
"""

from __future__ import annotations

import argparse
import base64
import json
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from urllib.parse import unquote

from heatapi import Json, Refused
from heatclient.common import template_utils
from scenario.cloud import Cloud, Login, Stack, attempt, new_project
from scenario.expect import expect, fetch, same, until
from scenario.guest import signal

MAGNUM = "magnum==20.0.0"
SOURCE = Path(sys.prefix) / "magnum-20.0.0"
DRIVERS = SOURCE / "magnum/drivers"
ENVIRONMENTS = "with_private_network no_etcd_volume no_volume no_master_lb disable_floating_ip disable_lb_floating_ip"
MINION = "resources.kube_minions.resources[0].resources.kube-minion"
# The template asks for these, and only its scripts would use them.
UNUSED = (
    "boot_volume_type etcd_volume_type docker_volume_type discovery_url region_name username cluster_uuid magnum_url "
    "trustee_domain_id trustee_user_id trustee_username trustee_password trust_id auth_url openstack_ca "
    "kube_service_account_key kube_service_account_private_key project_id"
)
PARAMETERS: dict[str, Json] = {name: f"some-{name}" for name in UNUSED.split()} | {
    "is_cluster_stack": True,
    "external_network": "public",
    "fixed_network_name": "cluster",
    "master_image": "cirros",
    "minion_image": "cirros",
    "master_flavor": "m1.tiny",
    "minion_flavor": "m1.tiny",
    "ssh_key_name": "cluster",
    "boot_volume_size": 0,
    "verify_ca": False,
    "cloud_provider_enabled": False,
    "nodes_affinity_policy": "soft-anti-affinity",
    "pods_network_cidr": "10.100.0.0/16",
    "max_node_count": 3,
}


def install() -> None:
    if not SOURCE.exists():
        with tempfile.TemporaryDirectory() as folder:
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
            subprocess.run([*pip, "--no-deps", "--dest", folder, MAGNUM], check=True)
            with zipfile.ZipFile(next(Path(folder).iterdir())) as wheel:
                wheel.extractall(SOURCE, [name for name in wheel.namelist() if name.startswith("magnum/drivers/")])


def begin(cloud: Cloud, **parameters: Json) -> Stack:
    cloud.nova.call("POST", "/os-keypairs", {"keypair": {"name": "cluster"}})
    files, template = template_utils.get_template_contents(str(DRIVERS / "k8s_fedora_coreos_v1/templates/kubecluster.yaml"))
    paths = [str(DRIVERS / f"common/templates/environments/{name}.yaml") for name in ENVIRONMENTS.split()]
    names: list[str] = []
    more, _ = template_utils.process_multiple_environments_and_files(paths, env_list_tracker=names)
    texts = {key: text.decode() if isinstance(text, bytes) else text for key, text in (files | more).items()}
    return Stack(cloud, {"template": template, "files": texts, "environment_files": names, "parameters": PARAMETERS | parameters})


class Guests:
    """Stands in for the agent on every server of a project."""

    def __init__(self, cloud: Cloud) -> None:
        # Only an administrator is shown a server's user data.
        self.cloud, self.admin = cloud, Cloud(cloud.url, Login.by_name("admin", "admin"))
        self.urls: dict[str, str] = {}
        self.ran: set[str] = set()

    def url(self, server: str) -> str:
        config = json.loads(base64.b64decode(self.admin.server(server)["OS-EXT-SRV-ATTR:user_data"]))
        (file,) = (it for it in config["storage"]["files"] if it["path"] == "/var/lib/heat-cfntools/cfn-init-data")
        metadata = json.loads(unquote(file["contents"]["source"].removeprefix("data:,")))
        return str(metadata["os-collect-config"]["request"]["metadata_url"])

    def work(self, stack: Stack, status: str) -> Json:
        """Answers every new config until the stack rests, in this status."""

        def rests() -> bool:
            for server in self.cloud.servers():
                try:
                    self.poll(server)
                except Refused as error:
                    if error.status != 404:  # The server may have gone meanwhile.
                        raise
            return stack.resting()

        until("the cluster to rest", rests, 1200)
        return stack.ends(status)

    def poll(self, server: str) -> None:
        if server not in self.urls:
            self.urls[server] = self.url(server)
        for config in json.loads(fetch("GET", self.urls[server])[1])["deployments"]:
            if config["id"] not in self.ran:
                self.ran.add(config["id"])
                signal({it["name"]: it["value"] for it in config["inputs"]}, {"deploy_status_code": 0})


def life(cloud: Cloud) -> None:
    stack, guests = begin(cloud), Guests(cloud)
    guests.work(stack, "CREATE_COMPLETE")
    first = cloud.servers()
    same("the servers, and the scripts that they ran", (len(first), len(guests.ran)), (2, 3))
    for nodes in 3, 1:
        stack.start("PATCH", "", {"parameters": {"number_of_minions": nodes}})
        guests.work(stack, "UPDATE_COMPLETE")
        same("the number of servers", len(cloud.servers()), 1 + nodes)
        same("the number of the nodes' addresses", len(stack.outputs()["kube_minions_private"]), nodes)
        expect(first <= cloud.servers(), "scaling replaced a server")
    same("the scripts that ran in all", len(guests.ran), 5)
    same("the state after a delete", stack.api.delete(stack.path, 1200), "DELETE_COMPLETE")


def impossible_flavor(cloud: Cloud) -> None:
    stack = begin(cloud, minion_flavor="m1.impossible")
    reason = Guests(cloud).work(stack, "CREATE_FAILED")["stack_status_reason"]
    expect(f"{MINION}: " in reason and "No valid host" in reason, f"the reason is {reason:.300}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", help="http://127.0.0.1:PORT")
    parser.add_argument("--install", action="store_true", help="only fetch the templates")
    args = parser.parse_args()
    if args.install:
        install()
        return 0
    failed = 0
    for check in life, impossible_flavor:
        started = time.monotonic()
        with new_project(args.url, "member") as cloud:
            problems = attempt(cloud, check)
        failed += bool(problems)
        print(f"{'FAIL' if problems else 'ok  '} {check.__name__} ({time.monotonic() - started:.0f} s)", *problems, sep="\n     ", flush=True)
    print(f"{2 - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
