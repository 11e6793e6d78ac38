"""Octavia's amphora provider without its worker: every change succeeds after a moment.

The real provider still checks each request and makes the VIP port. Where it would
send a message to the worker, it wakes a thread of the API's process. That thread finds
what is pending in the database, and reports on it as any provider does. So a restart
loses no change.
"""

import logging
import threading
import time
from collections.abc import Iterator
from typing import Any

from octavia.api import app
from octavia.api.drivers.amphora_driver.v2 import driver
from octavia.api.drivers.driver_agent import driver_updater
from octavia.common import utils
from octavia.common.data_models import Member
from octavia.db import api as db
from octavia.db import models

LOG = logging.getLogger(__name__)
PENDING_SECONDS = 0.2
# The API tells the provider before it commits, so the change may show a little later.
WATCH_SECONDS = 10
# An object whose name starts with this goes to ERROR when it is made or updated.
DOOMED = "impossible"


def parts(balancer: Any) -> Iterator[tuple[str, Any]]:
    for pool in balancer.pools:
        yield "pools", pool
        if pool.health_monitor:
            yield "healthmonitors", pool.health_monitor
        for member in pool.members:
            yield "members", member
    for listener in balancer.listeners:
        yield "listeners", listener
        for policy in listener.l7policies:
            yield "l7policies", policy
            for rule in policy.l7rules:
                yield "l7rules", rule
    yield "loadbalancers", balancer


def deleted(row: Any) -> bool:
    """Whether it is being deleted, or belongs to something that is."""
    if row.provisioning_status == "PENDING_DELETE":
        return True
    for owner in "load_balancer", "pool", "listener", "l7policy":
        if parent := getattr(row, owner, None):
            return deleted(parent)
    return False


def outcome(kind: str, row: Any) -> dict[str, str]:
    """The fields of the row that have to change."""
    if deleted(row):
        return {"provisioning_status": "DELETED"}
    provisioning = row.provisioning_status
    if provisioning.startswith("PENDING"):
        doomed = (getattr(row, "name", None) or "").startswith(DOOMED)
        provisioning = "ERROR" if doomed else "ACTIVE"
    operating = "ONLINE"
    if provisioning == "ERROR" or not row.enabled:
        operating = "OFFLINE"
    elif kind == "members":
        monitor = row.pool.health_monitor
        if not monitor or deleted(monitor):
            operating = "NO_MONITOR"
    wanted = {"provisioning_status": provisioning, "operating_status": operating}
    return {key: value for key, value in wanted.items() if getattr(row, key) != value}


def finish(balancer_id: str) -> None:
    updater = driver_updater.DriverUpdater()
    report: dict[str, list[dict[str, str]]] = {}
    with db.session().begin() as session:
        balancer = session.get(models.LoadBalancer, balancer_id)
        changes = [(kind, row, outcome(kind, row)) for kind, row in parts(balancer)]
        for kind, row, change in changes:
            if kind == "members" and deleted(row):
                # The updater would read the whole load balancer again for each one.
                updater.repos.decrement_quota(session, Member, row.project_id)
                session.delete(row)
            elif change:
                report.setdefault(kind, []).append({"id": row.id, **change})
        port, policy = balancer.vip.port_id, balancer.vip.qos_policy_id
        stays = not deleted(balancer)
    if policy and stays:
        utils.get_network_driver().apply_qos_on_port(policy, port)
    # This also gives back quota, and deletes the VIP port with its load balancer.
    result = updater.update_loadbalancer_status(report)
    if result["status_code"] != 200:
        raise RuntimeError(result)


def pending() -> list[str]:
    table = models.LoadBalancer
    with db.session().begin() as session:
        query = session.query(table.id)
        return [
            id for (id,) in query.filter(table.provisioning_status.like("PENDING%"))
        ]


class Worker(threading.Thread):
    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.told = threading.Event()

    def cast(self, *args: Any, **kwargs: Any) -> None:
        self.told.set()

    def run(self) -> None:
        due: dict[str, float] = {}
        watch_until = time.monotonic() + WATCH_SECONDS
        while True:
            if not due and time.monotonic() > watch_until:
                self.told.wait()
            if self.told.is_set():
                self.told.clear()
                watch_until = time.monotonic() + WATCH_SECONDS
            time.sleep(0.05)
            try:
                later = time.monotonic() + PENDING_SECONDS - 0.05
                due = {id: due.get(id, later) for id in pending()}
                for id in sorted(due, key=due.__getitem__):
                    if due[id] <= time.monotonic():
                        # If this one fails, it goes to the back of the line.
                        due[id] = time.monotonic() + 1
                        finish(id)
                        del due[id]
            except Exception:
                LOG.exception("Could not finish a change; will try again")


def application() -> Any:
    worker = Worker()
    # The provider keeps its own name, which templates and flavor profiles give.
    driver.rpc.get_client = lambda *args, **kwargs: worker
    api = app.setup_app()
    worker.start()
    return api
