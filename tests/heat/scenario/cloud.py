"""A project of its own for each scenario, its view of the cloud, and its stacks."""

from __future__ import annotations

import contextlib
import json
import os
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from heatapi import Api, Json, Refused

from .expect import WAIT_LIMIT, Wrong, expect, fetch, until

TEMPLATES = {p.name: p.read_text(encoding="utf-8") for p in (Path(__file__).parent / "templates").glob("*.yaml")}


class Login:
    """A Keystone token, and the services in its catalog."""

    def __init__(self, auth_url: str, user: Json, project: Json) -> None:
        self.auth_url = auth_url.rstrip("/").removesuffix("/v3") + "/v3"
        auth = {"identity": {"methods": ["password"], "password": {"user": user}}, "scope": {"project": project}}
        headers, text = fetch("POST", self.auth_url + "/auth/tokens", {"auth": auth})
        self.token = json.loads(text)["token"]
        self.headers = {"X-Auth-Token": headers["X-Subject-Token"]}
        self.project: str = self.token["project"]["id"]

    @classmethod
    def by_name(cls, user: str, project: str) -> Login:
        env = os.environ
        return cls(
            env["OS_AUTH_URL"],
            {"name": user, "password": env["OS_PASSWORD"], "domain": {"name": env["OS_USER_DOMAIN_NAME"]}},
            {"name": project, "domain": {"name": env["OS_PROJECT_DOMAIN_NAME"]}},
        )

    def endpoint(self, kind: str) -> str:
        urls = [e["url"] for s in self.token["catalog"] if s["type"] == kind for e in s["endpoints"] if e["interface"] == "public"]
        expect(urls, f"the catalog has no {kind} service")
        return str(urls[0])


class Cloud:
    """One project's view of the cloud, and of the service under test."""

    def __init__(self, url: str, login: Login) -> None:
        self.url, self.login = url.rstrip("/"), login
        self.heat = Api(f"{self.url}/v1/{login.project}", login.headers)
        self.keystone = Api(login.auth_url, login.headers)
        self.nova = Api(login.endpoint("compute"), login.headers | {"OpenStack-API-Version": "compute 2.60"})
        self.neutron = Api(login.endpoint("network") + "/v2.0", login.headers)
        self.cinder = Api(login.endpoint("block-storage"), login.headers)
        self.glance = Api(login.endpoint("image") + "/v2", login.headers)
        self.stacks: list[Stack] = []

    def server(self, server_id: str) -> Json:
        return self.nova.call("GET", f"/servers/{server_id}")["server"]

    def volume(self, volume_id: str) -> Json:
        return self.cinder.call("GET", f"/volumes/{volume_id}")["volume"]

    def networking(self, kind: str, object_id: str) -> Json:
        return self.neutron.call("GET", f"/{kind}s/{object_id}")[kind.replace("-", "_")]

    def servers(self) -> set[str]:
        return {server["id"] for server in self.nova.call("GET", "/servers")["servers"]}

    def images(self) -> set[str]:
        return {image["id"] for image in self.glance.call("GET", "/images?limit=1000&visibility=private")["images"]}

    def inventory(self) -> set[str]:
        """Everything that the project has, and every credential that its user has lent."""
        user, project = self.login.token["user"]["id"], self.login.project
        lists = [
            (self.heat, "stacks", "/stacks?show_nested=true"),
            (self.nova, "servers", "/servers"),
            (self.cinder, "volumes", "/volumes"),
            (self.cinder, "snapshots", "/snapshots"),
            (self.glance, "images", f"/images?limit=1000&owner={project}"),
            (self.keystone, "trusts", f"/OS-TRUST/trusts?trustor_user_id={user}"),
            (self.keystone, "application_credentials", f"/users/{user}/application_credentials"),
        ]
        for kind in "networks", "subnets", "ports", "routers", "floatingips", "security-groups":
            lists.append((self.neutron, kind.replace("-", "_"), f"/{kind}?project_id={project}"))
        return {f"{key}/{item['id']}" for api, key, path in lists for item in api.call("GET", path)[key]}

    def await_server(self, server_id: str, status: str) -> None:
        def there() -> bool:
            server = self.server(server_id)
            return server["status"] == status and not server["OS-EXT-STS:task_state"]

        until(f"a server to be {status}", there)


class Stack:
    """A stack that is being created from the template with this name, or else from this request."""

    def __init__(self, cloud: Cloud, template: str | dict[str, Json], environment: Json = None, **parameters: Json) -> None:
        self.api, self.name = cloud.heat, "scenario" + uuid.uuid4().hex[:8]
        if isinstance(template, str):
            template = {"template": TEMPLATES[template], "files": TEMPLATES, "environment": environment or {}, "parameters": parameters}
        self.path = self.api.create(self.name, **template)
        cloud.stacks.append(self)

    def get(self, suffix: str) -> Json:
        return self.api.call("GET", self.path + suffix)

    def resting(self) -> bool:
        return not self.get("?resolve_outputs=false")["stack"]["stack_status"].endswith("IN_PROGRESS")

    def ends(self, status: str, seconds: float = WAIT_LIMIT) -> Json:
        stack = self.api.settle(self.path, timeout=seconds)
        have = stack["stack_status"]
        expect(have == status, f"the stack is {have}, not {status}: {stack['stack_status_reason']:.300}")
        return stack

    def start(self, method: str, suffix: str, body: Json = None) -> Json:
        """Send a request, and wait for the first event of the operation that it begins."""

        def newest() -> str:
            return str(self.get("/events?sort_dir=desc&limit=1")["events"][0]["id"])

        before = newest()
        reply = self.api.call(method, self.path + suffix, body)
        until("the operation to begin", lambda: newest() != before, 60)
        return reply

    def update(self, **parameters: Json) -> None:
        self.start("PATCH", "", {"parameters": parameters})
        self.ends("UPDATE_COMPLETE")

    def delete(self) -> None:
        if not any(it["stack_name"] == self.name for it in self.api.call("GET", "/stacks")["stacks"]):
            return
        if (status := self.api.delete(self.path, WAIT_LIMIT / 3)) != "DELETE_COMPLETE":
            raise Wrong(f"the stack is {status}: {self.get('')['stack']['stack_status_reason']:.300}")

    def ids(self) -> dict[str, str]:
        return {r["resource_name"]: r["physical_resource_id"] for r in self.get("/resources")["resources"]}

    def outputs(self) -> dict[str, Json]:
        return {o["output_key"]: o.get("output_error") or o["output_value"] for o in self.get("")["stack"]["outputs"]}

    def find(self, kind: str, status: str) -> list[str]:
        """The paths of the tree's resources of one type, in one status."""
        return [
            self.path_of(resource)
            for resource in self.get(f"/resources?nested_depth=3&type={kind}")["resources"]
            if (resource["resource_type"], resource["resource_status"]) == (kind, status)
        ]

    def find_busy(self) -> list[Json]:
        """The tree's resources that are in progress."""
        return [it for it in self.get("/resources?nested_depth=3")["resources"] if it["resource_status"].endswith("IN_PROGRESS")]

    @staticmethod
    def path_of(resource: Json) -> str:
        (url,) = (link["href"] for link in resource["links"] if link["rel"] == "self")
        return "/stacks/" + str(url).split("/stacks/")[1]


@contextlib.contextmanager
def new_project(url: str, role: str) -> Iterator[Cloud]:
    """A project with one user and the network `private`. It is removed if nothing else is left in it."""
    admin, name = Cloud(url, Login.by_name("admin", "admin")), "scenario-" + uuid.uuid4().hex[:12]
    project = admin.keystone.call("POST", "/projects", {"project": {"name": name}})["project"]["id"]
    account = {"name": name, "password": os.environ["OS_PASSWORD"]}
    user = admin.keystone.call("POST", "/users", {"user": account})["user"]["id"]
    for found in admin.keystone.call("GET", "/roles")["roles"]:
        if found["name"] in (role, "heat_stack_owner"):
            admin.keystone.call("PUT", f"/projects/{project}/users/{user}/roles/{found['id']}")
    cloud = Cloud(url, Login.by_name(name, name))
    network = cloud.neutron.call("POST", "/networks", {"network": {"name": "private"}})["network"]["id"]
    subnet = {"name": "private-subnet", "network_id": network, "cidr": "10.0.0.0/22", "ip_version": 4}
    cloud.neutron.call("POST", "/subnets", {"subnet": subnet})
    try:
        yield cloud
    finally:
        with contextlib.suppress(Refused):
            cloud.neutron.call("DELETE", f"/networks/{network}")
            for group in admin.neutron.call("GET", f"/security-groups?project_id={project}")["security_groups"]:
                admin.neutron.call("DELETE", f"/security-groups/{group['id']}")
            admin.keystone.call("DELETE", f"/users/{user}")
            admin.keystone.call("DELETE", f"/projects/{project}")


def attempt(cloud: Cloud, scenario: Callable[[Cloud], None]) -> list[str]:
    """Run a scenario, delete its stacks, take stock, and return what went wrong."""
    problems: list[str] = []

    def tried(step: Callable[[], object], context: str = "") -> None:
        try:
            step()
        except (Wrong, Refused, OSError, LookupError, TypeError, ValueError, ElementTree.ParseError) as error:
            problems.append(context + (str(error) if isinstance(error, Wrong) else f"{type(error).__name__}: {error}"))

    def leaves_nothing() -> None:
        with contextlib.suppress(Wrong):
            until("the last deletions", lambda: cloud.inventory() == before, 15)
        after = cloud.inventory()
        expect(after == before, f"left over: {sorted(after - before)}; missing: {sorted(before - after)}")

    before = cloud.inventory()
    tried(partial(scenario, cloud))
    for stack in cloud.stacks:
        tried(stack.delete, "delete: ")
    tried(leaves_nothing)
    return problems
