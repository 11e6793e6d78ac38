"""A Zun container driver that pulls no image and runs nothing. Ports and volumes are real."""

import secrets
from collections.abc import Callable
from typing import Any, ClassVar

from zun import objects
from zun.common import consts, mount, utils
from zun.container import driver
from zun.network import neutron
from zun.volume import cinder_workflow

GIB = 1024 * 1024  # in KiB


def nothing(*args: Any, **kwargs: Any) -> None:
    return None


def becomes(status: str) -> Callable[..., Any]:
    def change(self: Any, context: Any, container: Any, *args: Any) -> Any:
        container.status, container.status_reason = status, None
        return container

    return change


# Cinder records an attachment, but this host gets no device.
mount.do_mount = mount.do_unmount = nothing
cinder_workflow.get_volume_connector_properties = lambda: {"host": "minicloud-zun"}
cinder_workflow.CinderWorkflow._connect_volume = lambda *_: {"path": "/dev/null"}
cinder_workflow.CinderWorkflow._disconnect_volume = nothing


class Runtime(driver.BaseDriver, driver.ContainerDriver, driver.CapsuleDriver):
    capabilities: ClassVar[dict[str, bool]] = {}

    start = reboot = unpause = becomes(consts.RUNNING)
    stop = kill = becomes(consts.STOPPED)
    pause = becomes(consts.PAUSED)
    update = update_containers_states = read_tar_image = nothing

    def pull_image(self, *args: Any, **kwargs: Any) -> tuple[dict[str, Any], bool]:
        return {"driver": "docker", "path": None}, True

    def create(
        self, context: Any, container: Any, image: Any, networks: Any, volumes: Any
    ) -> Any:
        container.container_id = secrets.token_hex(32)
        container.status = consts.CREATED
        container.addresses = {}
        for network in networks:
            self.network_attach(context, container, network)
        container.save(context)
        return container

    def delete(self, context: Any, container: Any, force: bool) -> None:
        for network in list(container.addresses or ()):
            self.network_detach(context, container, network)

    def show(self, context: Any, container: Any) -> Any:
        return container

    def check_container_exist(self, container: Any) -> bool:
        return bool(container.container_id)

    def network_attach(self, context: Any, container: Any, request: Any) -> None:
        groups = utils.get_security_group_ids(context, container.security_groups)
        addresses, _ = neutron.NeutronAPI(context).create_or_update_port(
            container, request["network"], request, "compute:zun", groups, True
        )
        container.addresses = {**container.addresses, request["network"]: addresses}
        container.save(context)

    def network_detach(self, context: Any, container: Any, network: str) -> None:
        others = dict(container.addresses)
        addresses = others.pop(network)
        neutron.NeutronAPI(context).delete_or_unbind_ports(
            {address["port"] for address in addresses},
            {a["port"] for a in addresses if not a["preserve_on_delete"]},
        )
        container.addresses = others
        container.save(context)

    def get_host_numa_topology(self) -> Any:
        return objects.NUMATopology(nodes=[])

    def get_pci_resources(self) -> str:
        return "[]"

    def get_host_mem(self) -> tuple[int, int, int, int]:
        return 1024 * GIB, 1024 * GIB, 1024 * GIB, 0

    def get_total_disk_for_container(self) -> tuple[int, int]:
        return 100_000, 0

    def get_available_resources(self) -> dict[str, Any]:
        states = "total", "running", "paused", "stopped"
        return {
            **super().get_available_resources(),
            **{f"{state}_containers": 0 for state in states},
            "cpus": 1000,
            "architecture": "x86_64",
            "os_type": "linux",
            "os": "minicloud",
            "kernel_version": "0",
            "labels": {},
            "runtimes": ["runc"],
        }

    def update_provider_tree(self, tree: Any, node: str) -> None:
        super().update_provider_tree(tree, node)
        inventory = tree.data(node).inventory
        inventory["VCPU"].update(total=1000, max_unit=1000)
        tree.update_inventory(node, inventory)

    def list(self, context: Any) -> Any:
        return objects.Container.list_by_host(context, "minicloud-zun"), []
