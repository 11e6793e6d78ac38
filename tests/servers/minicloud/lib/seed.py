"""The parts of minicloud that talk to the running cloud. Each is safe to repeat."""

# OpenStack is only in minicloud's own virtualenv, and has no type annotations.
# mypy: disable-error-code="import-not-found, import-untyped, misc, untyped-decorator"

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import kombu
from keystoneauth1 import adapter, session
from keystoneauth1.identity import v3

PASSWORD = os.environ["PASSWORD"]
DEADLINE = time.monotonic() + 240


def until(what: str, check: Callable[[], object]) -> None:
    while not check():
        if time.monotonic() > DEADLINE:
            sys.exit(f"minicloud: gave up waiting for {what}")
        time.sleep(0.5)


class Api:
    def __init__(
        self, service_type: str, prefix: str = "", user: str = "admin"
    ) -> None:
        auth = v3.Password(
            os.environ["AUTH_URL"],
            username=user,
            password=PASSWORD,
            project_name=user,
            user_domain_id="default",
            project_domain_id="default",
        )
        self.http = adapter.Adapter(
            session.Session(auth, timeout=120),
            service_type=service_type,
            interface="public",
        )
        self.prefix = prefix

    def call(self, method: str, path: str, **kwargs: Any) -> Any:
        reply = self.http.request(f"{self.prefix}/{path}", method, **kwargs)
        return reply.json() if reply.content else None

    def ensure(self, kind: str, key: dict[str, Any], **rest: Any) -> Any:
        """The object whose fields match `key`, created if there is none."""
        for found in self.call("GET", f"{kind}s", params=key)[f"{kind}s"]:
            if all(found.get(field, value) == value for field, value in key.items()):
                return found
        return self.call("POST", f"{kind}s", json={kind: {**key, **rest}})[kind]


class Keystone(Api):
    def __init__(self) -> None:
        super().__init__("identity")

    def project(self, name: str) -> str:
        project = self.ensure("project", {"name": name, "domain_id": "default"})
        return f"projects/{project['id']}"

    def user(
        self, name: str, scope: str, roles: list[str], domain: str = "default"
    ) -> None:
        user = self.ensure(
            "user", {"name": name, "domain_id": domain}, password=PASSWORD
        )
        for role in roles:
            role_id = self.ensure("role", {"name": role})["id"]
            self.call("PUT", f"{scope}/users/{user['id']}/roles/{role_id}")

    def enable(self, service: Any, enabled: bool) -> None:
        change = {"service": {"enabled": enabled}}
        self.call("PATCH", f"services/{service['id']}", json=change)

    def service(self, name: str, service_type: str, url: str) -> None:
        service = self.ensure("service", {"type": service_type}, name=name)
        if not service["enabled"]:
            self.enable(service, True)
        for interface in "public", "internal", "admin":
            key = {"service_id": service["id"], "interface": interface}
            endpoint = self.ensure("endpoint", key, url=url, region_id="RegionOne")
            if endpoint["url"] != url:
                self.call(
                    "PATCH",
                    f"endpoints/{endpoint['id']}",
                    json={"endpoint": {"url": url}},
                )
        self.user(name, self.project("service"), ["admin", "service"])


def identity(base_port: str) -> None:
    keystone = Keystone()
    keystone.ensure("role", {"name": "heat_stack_user"})
    for offset, name, service_type, path in (
        (1, "glance", "image", ""),
        (2, "placement", "placement", ""),
        (3, "neutron", "network", ""),
        (4, "nova", "compute", "/v2.1"),
        (5, "cinder", "block-storage", "/v3"),
    ):
        keystone.service(
            name, service_type, f"http://127.0.0.1:{int(base_port) + offset}{path}"
        )
    for name in "demo", "alt":
        keystone.user(name, keystone.project(name), ["member"])


def register(name: str, service_type: str, url: str) -> None:
    Keystone().service(name, service_type, url)


def withdraw(*names: str) -> None:
    """Take these services out of the catalog."""
    keystone = Keystone()
    for service in keystone.call("GET", "services")["services"]:
        if service.get("name") in names:
            keystone.enable(service, False)


def readers(*queues: str) -> None:
    """Wait until each queue has a reader."""

    def consumed(queue: str) -> bool:
        try:
            return bool(bus.channel().queue_declare(queue, passive=True).consumer_count)
        except bus.channel_errors:
            return False

    with kombu.Connection(os.environ["BUS_URL"].replace("rabbit:", "amqp:")) as bus:
        for queue in queues:
            until(f"a reader of queue {queue}", partial(consumed, queue))


def orchestration(url: str) -> None:
    keystone = Keystone()
    if "%(" not in url and "$(" not in url:
        url = url.rstrip("/").removesuffix("/v1") + "/v1/%(project_id)s"
    keystone.service("heat", "orchestration", url)
    domain = keystone.ensure("domain", {"name": "heat"})["id"]
    keystone.user("heat_domain_admin", f"domains/{domain}", ["admin"], domain)
    for name in "demo", "alt":
        keystone.user(name, keystone.project(name), ["heat_stack_owner"])
    print(f"endpoint={url}\nstack_user_domain_id={domain}")


def image(name: str, *properties: str) -> None:
    """Make a public image, and print its ID. Each property is KEY=VALUE."""
    glance = Api("image", "/v2")
    fields = {
        "name": name,
        "visibility": "public",
        "disk_format": "raw",
        "container_format": "bare",
        **dict(pair.split("=") for pair in properties),
    }
    images = glance.call("GET", "images", params=fields)["images"]
    found = images[0] if images else glance.call("POST", "images", json=fields)
    if found["status"] == "queued":
        headers = {"Content-Type": "application/octet-stream"}
        glance.call(
            "PUT", f"images/{found['id']}/file", data=bytes(1024), headers=headers
        )
    print(found["id"])


def resources() -> None:
    nova = Api("compute")
    for flavor_id, name, vcpus, ram, disk in (
        ("1", "m1.tiny", 1, 512, 1),
        ("2", "m1.small", 1, 2048, 20),
        ("99", "m1.impossible", 2048, 4 * 1024 * 1024, 100),
    ):
        nova.ensure(
            "flavor", {"name": name}, id=flavor_id, vcpus=vcpus, ram=ram, disk=disk
        )

    image("cirros")

    neutron = Api("network", "/v2.0")
    provider = {
        "router:external": True,
        "provider:network_type": "flat",
        "provider:physical_network": "public",
    }
    public = neutron.ensure("network", {"name": "public"}, **provider)["id"]
    neutron.ensure(
        "subnet",
        {"name": "public-subnet"},
        network_id=public,
        cidr="203.0.113.0/24",
        ip_version=4,
        enable_dhcp=False,
    )

    neutron = Api("network", "/v2.0", "demo")
    private = neutron.ensure("network", {"name": "private"})["id"]
    subnet = neutron.ensure(
        "subnet",
        {"name": "private-subnet"},
        network_id=private,
        cidr="10.0.0.0/22",
        ip_version=4,
    )["id"]
    router = neutron.ensure(
        "router", {"name": "router"}, external_gateway_info={"network_id": public}
    )["id"]
    if not neutron.call(
        "GET", "ports", params={"device_id": router, "network_id": private}
    )["ports"]:
        neutron.call(
            "PUT", f"routers/{router}/add_router_interface", json={"subnet_id": subnet}
        )


def wait() -> None:
    """Until every worker reads its queue and both schedulers have a place to offer."""
    nova, cinder, placement = Api("compute"), Api("block-storage"), Api("placement")

    def alive(api: Api) -> bool:
        return all(
            service["state"] == "up"
            for service in api.call("GET", "os-services")["services"]
            if service["binary"] != "cinder-backup"  # it may have been stopped
        )

    readers(
        "conductor",
        "scheduler",
        "compute.minicloud",
        "cinder-scheduler",
        "cinder-volume.minicloud@fake",
    )
    until("heartbeats", lambda: alive(nova) and alive(cinder))
    until(
        "a compute host",
        lambda: placement.call(
            "GET", "resource_providers?resources=VCPU:1", microversion="1.4"
        )["resource_providers"],
    )
    until(
        "a storage pool",
        lambda: cinder.call("GET", "scheduler-stats/get_pools")["pools"],
    )
    # If its first requests come together, Neutron refuses them or hides what they ask for.
    Api("network", "/v2.0").call("GET", "networks")


if __name__ == "__main__":
    verbs: list[Callable[..., None]] = [
        identity,
        image,
        orchestration,
        readers,
        register,
        resources,
        wait,
        withdraw,
    ]
    {verb.__name__: verb for verb in verbs}[sys.argv[1]](*sys.argv[2:])
