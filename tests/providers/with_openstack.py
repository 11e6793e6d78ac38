"""The provider for OpenStack, beside OpenTofu; and what needs Keystone."""

from __future__ import annotations

import json
import os
import urllib.request
import uuid

from beside_tofu import BesideTofu
from sandbox import SECRET, Json, resource


def call(method: str, url: str, body: Json = None, token: str = "") -> tuple[Json, str]:
    headers = {"Content-Type": "application/json", "X-Auth-Token": token}
    with urllib.request.urlopen(urllib.request.Request(url, body and json.dumps(body).encode(), headers, method=method)) as answer:
        return json.loads(answer.read() or "null"), answer.headers.get("X-Subject-Token", "")


class OpenStack(BesideTofu):
    def setUp(self) -> None:
        super().setUp()
        self.login = {name: value for name, value in os.environ.items() if name.startswith("OS_")}
        self.keystone = self.login["OS_AUTH_URL"].rstrip("/").removesuffix("/v3") + "/v3"
        domain = {"domain": {"id": "default"}}
        user = {"name": self.login["OS_USERNAME"], "password": self.login["OS_PASSWORD"]} | domain
        auth = {"identity": {"methods": ["password"], "password": {"user": user}}, "scope": {"project": {"name": self.login["OS_PROJECT_NAME"]} | domain}}
        answer, self.token = call("POST", f"{self.keystone}/auth/tokens", {"auth": auth})
        self.project = answer["token"]["project"]["id"]
        self.neutron = next(it["endpoints"][0]["url"] for it in answer["token"]["catalog"] if it["type"] == "network").rstrip("/")
        self.prefix = f"t{uuid.uuid4().hex[:8]}"

    def networks(self, method: str = "GET", path: str = "", **network: Json) -> Json:
        return call(method, f"{self.neutron}/v2.0/networks{path}", {"network": network} if network else None, self.token)[0]

    def network_id(self, side: str) -> str:
        return str(self.networks(path=f"?name={self.prefix}-{side}")["networks"][0]["id"])

    def test_openstack(self) -> None:
        def own(kind: str, **properties: Json) -> Json:
            return resource(f"openstack_networking_{kind}_v2", provider={"get_resource": "cloud"}, **properties)

        cloud = resource("Provider::openstack", auth_url=self.keystone, user_name=self.login["OS_USERNAME"], password=self.login["OS_PASSWORD"], tenant_id=self.project, user_domain_id="default")
        resources = {
            "cloud": cloud,
            "net": own("network", name=f"{self.prefix}-@", description="one"),
            "subnet": own("subnet", network_id={"get_resource": "net"}, cidr="10.1.0.0/24", allocation_pool=[{"start": "10.1.0.10", "end": "10.1.0.20"}]),
        }
        self.change(resources, net="create", subnet="create")
        made = self.network_id("settle")
        self.edit("net", {"description": "two"}, net="update")
        self.edit("subnet", {"cidr": "10.2.0.0/24", "allocation_pool": [{"start": "10.2.0.10", "end": "10.2.0.20"}]}, subnet="replace")
        self.drift(lambda side: self.networks("PUT", f"/{self.network_id(side)}", description="by hand"), net="update")
        self.assertEqual(self.network_id("settle"), made)
        for side in "settle", "tofu":
            self.ids[side] = self.networks("POST", name=f"{self.prefix}-old-{side}")["network"]["id"]
        self.change(self.current | {"old": own("network", name=f"{self.prefix}-old-@", description="ours") | {"import_id": "@id"}}, old="update")
        self.delete(old="delete")
        self.assertEqual([it for it in self.networks()["networks"] if it["name"].startswith(self.prefix)], [])

    def test_policy_narrows_the_providers_and_a_reader_runs_none(self) -> None:
        user = call("POST", f"{self.keystone}/users", {"user": {"name": self.prefix, "password": SECRET}}, self.token)[0]["user"]["id"]
        self.addCleanup(call, "DELETE", f"{self.keystone}/users/{user}", None, self.token)
        (self.folder / "policy.yaml").write_text('"resource_types:Tofu::Provider::local": "role:admin"')
        for role, policy, allowed in ("reader", "", []), ("member", "--policy-file policy.yaml", ["random_pet"]):
            role_id = call("GET", f"{self.keystone}/roles?name={role}", None, self.token)[0]["roles"][0]["id"]
            call("PUT", f"{self.keystone}/projects/{self.project}/users/{user}/roles/{role_id}", None, self.token)
            self.variables |= self.login
            self.serve(f"--auth keystone --allow-provider local --allow-provider random {policy}")
            self.variables |= {"OS_USERNAME": self.prefix, "OS_PASSWORD": SECRET}
            for kind, properties in ("random_pet", {}), ("Data::local_file", {"filename": "policy.yaml"}):
                self.write({"one": resource(kind, **properties)})
                if kind in allowed:
                    self.assertEqual(self.effects(), {"one": "create"})
                else:
                    self.fails("plan demo.yaml", 2, f"not authorized to use Tofu::{kind}")
