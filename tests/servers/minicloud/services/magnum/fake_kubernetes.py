"""A Magnum cluster driver that makes no server, and finishes whatever it is asked."""

from typing import Any, ClassVar

from magnum.drivers.common import driver
from magnum.service import periodic

# The conductor asks the driver about a busy cluster this often. Ten seconds is built in.
periodic.MagnumPeriodicTasks._periodic_spacing["sync_cluster_status"] = 1


def nothing(*args: Any, **kwargs: Any) -> None:
    return None


def completed(status: str) -> str:
    return status.replace("_IN_PROGRESS", "_COMPLETE")


class Kubernetes(driver.Driver):
    provides: ClassVar = [
        {"server_type": "vm", "os": distribution, "coe": "kubernetes"}
        for distribution in ("fedora-coreos", "ubuntu")
    ]

    update_cluster = delete_cluster = resize_cluster = nothing
    create_nodegroup = update_nodegroup = delete_nodegroup = nothing
    create_federation = update_federation = delete_federation = nothing

    def create_cluster(self, context: Any, cluster: Any, timeout: Any) -> None:
        cluster.api_address = "https://192.0.2.1:6443"

    def upgrade_cluster(
        self, context: Any, cluster: Any, template: Any, *args: Any, **kwargs: Any
    ) -> None:
        cluster.cluster_template_id = template.uuid

    def update_cluster_status(
        self, context: Any, cluster: Any, use_admin_ctx: bool = False
    ) -> None:
        cluster.refresh()
        if cluster.status == "CREATE_IN_PROGRESS" and not cluster.api_address:
            return  # the conductor has yet to call create_cluster
        for group in cluster.nodegroups:
            if group.status == "DELETE_IN_PROGRESS" and not group.is_default:
                group.destroy()
                continue
            subnet = "192.0.2" if group.role == "master" else "198.51.100"
            group.node_addresses = [
                f"{subnet}.{node % 254 + 1}" for node in range(group.node_count)
            ]
            group.status = completed(group.status)
            group.save()
        cluster.status = completed(cluster.status)
        cluster.save()
