"""Trove's guest agent, without a guest: it keeps lists of databases and users in a file.

Trove makes a real server, volume and port for each instance. What it would send to the
agent in that server comes to `Agent`, in the process that sends it.
"""

import json
import re
import time
from pathlib import Path
from typing import Any

from oslo_concurrency import lockutils
from trove.backup.models import DBBackup
from trove.common import clients, exception
from trove.guestagent import api
from trove.instance import models
from trove.instance.service_status import ServiceStatuses
from trove.taskmanager import models as tasks

Record = dict[str, Any]
NO_EFFECT = re.compile(
    r"(un)?mount_volume|resize_fs|reset_(configuration|admin_password)"
    r"|(update|apply)_overrides|install_cluster|write_cluster_configuration_overrides"
    r"|(attach|detach)_replica.*|cleanup_source_on_replica_detach|enable_as_master"
    r"|is_root_enabled|make_read_only"
)


def page(
    items: Record, limit: int | None, marker: str | None, include_marker: bool
) -> tuple[list[Any], str | None]:
    start = marker or ""
    keys = [k for k in sorted(items) if k > start or (include_marker and k == start)]
    shown = keys[:limit]
    return [items[key] for key in shown], shown[-1] if shown != keys else None


def account(name: str, host: str | None) -> str:
    return f"{name}@{host or '%'}"


class Agent:
    def __init__(self, instance_id: str, databases: Record, users: Record) -> None:
        self.id, self.databases, self.users = instance_id, databases, users

    def report(self, status: Any) -> None:
        row = models.InstanceServiceStatus.find_by(instance_id=self.id)
        row.set_status(status)
        row.save()

    def prepare(
        self, databases: Any, users: Any, cluster_config: Any, **_: Any
    ) -> None:
        self.create_database(databases or [])
        self.create_user(users or [])
        if cluster_config:
            self.report(ServiceStatuses.INSTANCE_READY)
        else:
            self.restart()

    def restart(self, **_: Any) -> None:
        self.report(ServiceStatuses.HEALTHY)

    cluster_complete = start_db_with_conf_changes = restart

    def stop_db(self, **_: Any) -> None:
        self.report(ServiceStatuses.SHUTDOWN)

    def get_filesystem_stats(self, **_: Any) -> Record:
        size = models.DBInstance.find_by(id=self.id).volume_size
        return {"used": 0.1, "total": size or 1}

    def backup_required_for_replication(self) -> bool:
        return True

    def get_replication_snapshot(self, snapshot_info: Record, **_: Any) -> Record:
        backup = DBBackup.find_by(id=snapshot_info["id"])
        backup.state = "COMPLETED"  # with no location, since nothing is stored
        backup.save()
        return {"dataset": {"snapshot_id": backup.id}, "master": {}, "log_position": {}}

    def create_database(self, databases: list[Record]) -> None:
        self.databases.update({found["_name"]: found for found in databases})

    def delete_database(self, database: Record) -> None:
        self.databases.pop(database["_name"], None)

    def list_databases(self, **paging: Any) -> Any:
        return page(self.databases, **paging)

    def create_user(self, users: list[Record]) -> None:
        for user in users:
            self.users[account(user["_name"], user["_host"])] = {
                **user,
                "_host": user["_host"] or "%",
                "_password": None,
            }

    def delete_user(self, user: Record) -> None:
        self.users.pop(account(user["_name"], user["_host"]), None)

    def list_users(self, **paging: Any) -> Any:
        return page(self.users, **paging)

    def get_user(self, username: str, hostname: str) -> Any:
        return self.users.get(account(username, hostname))

    def change_passwords(self, users: list[Record]) -> None:
        """Nobody logs in, so no password is kept."""

    def update_attributes(self, username: str, hostname: str, user_attrs: Any) -> None:
        user = self.users.pop(account(username, hostname))
        for field in "name", "host":
            user[f"_{field}"] = user_attrs.get(field) or user[f"_{field}"]
        self.create_user([user])

    def list_access(self, username: str, hostname: str) -> Any:
        return self.get_user(username, hostname)["_databases"]

    def grant_access(self, username: str, hostname: str, databases: list[str]) -> None:
        for name in databases:
            self.revoke_access(username, hostname, name)
            granted = {"_name": name, "_collate": None, "_character_set": None}
            self.list_access(username, hostname).append(granted)

    def revoke_access(self, username: str, hostname: str, database: str) -> None:
        granted = self.list_access(username, hostname)
        granted[:] = [found for found in granted if found["_name"] != database]


def booted(guest: Any) -> bool:
    """Wait for the server. A cluster needs its address once the agent has reported."""
    server_id = models.DBInstance.find_by(id=guest.id).compute_instance_id
    servers = clients.create_nova_client(guest.context).servers
    while (status := servers.get(server_id).status) == "BUILD":
        time.sleep(0.5)
    return bool(status == "ACTIVE")


def deliver(guest: Any, method: str, *_: Any, version: str, **arguments: Any) -> Any:
    if NO_EFFECT.fullmatch(method) or (method == "prepare" and not booted(guest)):
        return None
    if not hasattr(Agent, method):
        raise exception.GuestError(original_message=f"minicloud has no {method}")
    file = Path.home() / "trove" / f"{guest.id}.json"
    with lockutils.lock(guest.id, external=True):
        state = json.loads(file.read_text()) if file.exists() else [{}, {}]
        result = getattr(Agent(guest.id, *state), method)(**arguments)
        file.write_text(json.dumps(state))
    return result


def nothing(*args: Any, **kwargs: Any) -> None:
    return None


def client(context: Any, instance_id: str, manager: str | None = None) -> Any:
    # Clusters use subclasses of this one.
    api.API._call = api.API._cast = deliver
    api.API._create_guest_queue = nothing
    # After a resize, Trove would wait for a heartbeat to end this state.
    tasks.BuiltInstanceTasks.set_datastore_status_to_paused = nothing
    return clients.guest_client(context, instance_id, manager)
