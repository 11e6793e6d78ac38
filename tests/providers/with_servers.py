"""The providers for PostgreSQL and OpenStack, beside OpenTofu; and what needs Keystone."""

from __future__ import annotations

import json
import os
import subprocess
import urllib.request
import uuid
from urllib.parse import urlsplit

from beside_tofu import BesideTofu
from sandbox import SECRET, Json, attr, resource


def sql(statement: str, database: str = "") -> str:
    url = urlsplit(os.environ["SETTLE_TEST_POSTGRES"])
    return subprocess.run(["psql", "-Atc", statement, url._replace(path=database or url.path).geturl()], capture_output=True, text=True, check=True).stdout.strip()


def call(method: str, url: str, body: Json = None, token: str = "") -> tuple[Json, str]:
    headers = {"Content-Type": "application/json", "X-Auth-Token": token}
    with urllib.request.urlopen(urllib.request.Request(url, body and json.dumps(body).encode(), headers, method=method)) as answer:
        return json.loads(answer.read() or "null"), answer.headers.get("X-Subject-Token", "")


class PostgreSQL(BesideTofu):
    def setUp(self) -> None:
        super().setUp()
        self.prefix = f"t{uuid.uuid4().hex[:8]}"
        sql(f"CREATE ROLE {self.prefix} SUPERUSER LOGIN PASSWORD '{SECRET}'")
        url = urlsplit(os.environ["SETTLE_TEST_POSTGRES"])
        self.server = resource("Provider::postgresql", host=url.hostname, port=url.port, username=self.prefix, password=SECRET, sslmode="disable")

    def named(self, kind: str, name: str, **properties: Json) -> Json:
        return resource(f"postgresql_{kind}", provider={"get_resource": "pg"}, name=f"{self.prefix}_{name}", **properties)

    def databases(self) -> dict[str, str]:
        rows = sql(f"SELECT datname, oid FROM pg_database WHERE datname LIKE '{self.prefix}%'").splitlines()
        return dict(row.removeprefix(f"{self.prefix}_").split("|") for row in rows)

    def test_postgresql(self) -> None:
        resources = {"pg": self.server, "owner": self.named("role", "@", login=True, password=SECRET), "shop": self.named("database", "@", owner=attr("owner", "name"))}
        self.change(resources, owner="create", shop="create")
        made = self.databases()["settle"]
        self.edit("shop", {"connection_limit": 5}, shop="update")
        self.drift(lambda side: sql(f"ALTER DATABASE {self.prefix}_{side} CONNECTION LIMIT 9"), shop="update")
        self.assertEqual(self.databases()["settle"], made)
        self.edit("shop", {"encoding": "SQL_ASCII", "lc_collate": "C", "lc_ctype": "C"}, shop="replace")
        self.assertNotEqual(self.databases()["settle"], made)
        self.drift(lambda side: sql(f"DROP DATABASE {self.prefix}_{side}"), shop="create")
        for side in "settle", "tofu":
            sql(f"CREATE DATABASE {self.prefix}_old_{side}")
        self.change(self.current | {"old": self.named("database", "old_@", connection_limit=3) | {"import_id": f"{self.prefix}_old_@"}}, old="update")
        self.delete(old="delete")
        self.assertEqual(self.databases(), {})
        self.assertNotIn(SECRET, self.printed)

    def test_a_new_password_or_another_name_for_the_server_replaces_no_database(self) -> None:
        shop = self.named("database", "shop")
        self.up({"pg": self.server, "shop": shop, "extra": self.named("database", "extra")})
        kept = {"shop": self.databases()["shop"]}
        sql(f"ALTER ROLE {self.prefix} PASSWORD 'another-{SECRET}'")
        for change in {"password": f"another-{SECRET}"}, {"host": "localhost"}:
            self.server["properties"] |= change
            self.write({"pg": self.server, "shop": shop})
            self.assertEqual(self.effects().get("shop"), "update" if "host" in change else None)
            self.settle("up demo.yaml --yes")
            self.assertEqual(self.databases(), kept)
        self.settle("down demo --yes")

    def shop(self, encoding: str, tables: list[str], **keys: Json) -> Json:
        within = {"provider": {"get_resource": "pg"}, "database": attr("shop", "name")}
        return {
            "pg": self.server,
            "user": self.named("role", "user"),
            "shop": self.named("database", "shop", encoding=encoding, lc_collate="C", lc_ctype="C"),
            "schema": resource("postgresql_schema", name="s", drop_cascade=True, **within) | keys,
            "usage": resource("postgresql_grant", role=attr("user", "name"), schema=attr("schema", "name"), object_type="schema", privileges=["USAGE"], **within),
        } | ({"select": resource("postgresql_grant", role=attr("user", "name"), schema=attr("schema", "name"), object_type="table", objects=tables, privileges=["SELECT"], **within)} if tables else {})

    def test_what_lies_in_a_database_is_planned_and_made_again_with_it_or_protects_it(self) -> None:
        self.up(self.shop("UTF8", [], protect=True))
        self.write(self.shop("SQL_ASCII", [], protect=True))
        self.fails("up demo.yaml --yes", 2, "schema may be replaced")
        self.up(self.shop("UTF8", []))
        self.write(self.shop("SQL_ASCII", []))
        self.assertEqual(self.effects(), dict.fromkeys(("shop", "schema", "usage"), "replace"))
        for by_hand in "SELECT 1", "DROP SCHEMA s":
            sql(by_hand, f"{self.prefix}_shop")
            self.settle("up demo.yaml --yes")
            self.assertEqual(sql(f"SELECT has_schema_privilege('{self.prefix}_user', 's', 'USAGE')", f"{self.prefix}_shop"), "t")
        self.settle("down demo --yes")

    def test_a_protected_schema_that_only_names_its_database_protects_it(self) -> None:
        schema = resource("postgresql_schema", provider={"get_resource": "pg"}, name="s", database=f"{self.prefix}_shop") | {"protect": True}
        self.up({"pg": self.server, "shop": self.named("database", "shop"), "schema": schema | {"depends_on": "shop"}})
        for shop in {}, {"shop": self.named("database", "other", template="template1")}:
            self.write({"pg": self.server, "schema": schema} | shop)
            self.fails("up demo.yaml --yes", 2, "schema would be deleted with shop")

    def test_a_rename_that_is_refused_does_not_make_another_schema_ours(self) -> None:
        resources, database = self.shop("UTF8", []), f"{self.prefix}_shop"
        del resources["usage"]
        self.up(resources)
        sql("CREATE SCHEMA theirs", database)
        resources["schema"]["properties"]["name"] = "theirs"
        self.write(resources)
        for _ in range(2):
            self.fails("up demo.yaml", 1, "already exists")
        del resources["schema"]
        self.up(resources)
        self.assertEqual(sql("SELECT nspname FROM pg_namespace WHERE nspname IN ('s', 'theirs')", database), "theirs")

    def test_a_new_password_passes_through_nested_stacks_and_replaces_nothing(self) -> None:
        parameters = {"pg": {"type": "string", "hidden": True}, "database": {"type": "string"}}
        own = {"provider": {"get_param": "pg"}}
        self.write({"db": resource("postgresql_database", name={"get_param": "database"}, **own)}, "db.yaml", parameters=parameters, outputs={"name": {"value": attr("db", "name")}})
        self.write({"s": resource("postgresql_schema", name="s", database={"get_param": "database"}, **own) | {"protect": True}}, "schema.yaml", parameters=parameters)
        resources = {
            "pg": self.server,
            "db": {"type": "db.yaml", "properties": {"pg": {"get_resource": "pg"}, "database": f"{self.prefix}_shop"}},
            "schema": {"type": "schema.yaml", "properties": {"pg": {"get_resource": "pg"}, "database": attr("db", "name")}},
        }
        self.up(resources)
        sql(f"ALTER ROLE {self.prefix} PASSWORD 'another-{SECRET}'")
        self.server["properties"]["password"] = f"another-{SECRET}"
        self.write(resources)
        self.settle("up demo.yaml")

    def test_the_delete_of_an_old_grant_leaves_the_new_one_whole(self) -> None:
        self.up(self.shop("UTF8", []))
        sql("CREATE TABLE s.a (); CREATE TABLE s.b ()", f"{self.prefix}_shop")
        for tables in ["a"], ["a", "b"], ["b"]:
            self.up(self.shop("UTF8", tables))
            granted = sql(f"SELECT table_name FROM information_schema.role_table_grants WHERE grantee = '{self.prefix}_user' ORDER BY 1", f"{self.prefix}_shop")
            self.assertEqual(granted.split(), tables)
        self.settle("down demo --yes")

    def test_a_new_configuration_does_not_lead_to_the_object_of_another_stack(self) -> None:
        resources = {"pg": self.server, "shop": self.named("database", "shop")}
        self.up(resources)
        sql(f"DROP DATABASE {self.prefix}_shop")
        self.server["properties"]["host"] = "localhost"
        self.up(resources, "--name other")
        self.fails("up demo.yaml --yes", 2, "belongs to shop of stack other")
        self.settle("down other --yes")

    def test_a_delete_does_not_begin_with_a_password_that_has_changed(self) -> None:
        self.write({"shop": resource("postgresql_role", provider={"get_param": "pg"}, name=f"{self.prefix}_user")}, "inner.yaml", parameters={"pg": {"type": "string"}})
        resources = {"pg": self.server, "inner": {"type": "inner.yaml", "properties": {"pg": {"get_resource": "pg"}}}}
        self.up(resources)
        self.assertEqual(self.effects(), {})
        sql(f"ALTER ROLE {self.prefix} PASSWORD 'another-{SECRET}'")
        self.fails("down demo --yes", 2, "inner/shop", "left as it is")
        self.server["properties"]["password"] = f"another-{SECRET}"
        self.up(resources)
        self.settle("down demo --yes")

    def test_a_configuration_may_wait_for_other_resources(self) -> None:
        host = {"type": "OS::Heat::Value", "properties": {"value": self.server["properties"]["host"]}}
        self.server["properties"]["host"] = attr("host", "value")
        self.write({"host": host, "pg": self.server, "shop": self.named("database", "shop")})
        self.assertEqual(self.effects()["shop"], "create")
        self.settle("up demo.yaml")
        self.assertEqual((self.effects(), list(self.databases())), ({}, ["shop"]))
        self.settle("down demo --yes")
        self.assertEqual(self.databases(), {})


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
