"""The provider for PostgreSQL, beside OpenTofu, and changes of its configuration."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from postgresql_sandbox import PostgreSQLSandbox, sql
from sandbox import SECRET, Json, attr, resource, until


class PostgreSQL(PostgreSQLSandbox):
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
        self.server["properties"] |= {"password": f"another-{SECRET}", "connect_timeout": 20}
        self.write({"pg": self.server, "shop": shop})
        self.assertEqual(self.effects(), {"pg": "update", "extra": "delete"})
        self.settle("up demo.yaml --yes")
        self.server["properties"] |= {"host": "localhost", "formerly": {"host": "127.0.0.1"}}
        self.write({"pg": self.server, "shop": shop})
        self.assertEqual(self.effects(), {"pg": "replace"})
        self.settle("up demo.yaml")
        self.assertEqual(self.databases(), kept)
        self.settle("down demo --yes")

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

    def test_a_membership_outlasts_another_name_for_the_server_or_for_its_role(self) -> None:
        member = resource("postgresql_grant_role", provider={"get_resource": "pg"}, role=attr("user", "name"), grant_role=attr("team", "name"))
        resources = {"pg": self.server, "team": self.named("role", "team"), "member": member}

        for host, name, limit in ("127.0.0.1", "user", 1), ("localhost", "user", 1), ("127.0.0.1", "user", 2), ("127.0.0.1", "other", 2):
            self.server["properties"] |= {"host": host, "formerly": {"host": self.server["properties"]["host"]}}
            self.up(resources | {"user": self.named("role", name, connection_limit=limit)})
            self.assertEqual(sql(f"SELECT pg_has_role('{self.prefix}_{name}', '{self.prefix}_team', 'MEMBER')"), "t")

    def test_a_membership_is_no_drift_of_its_role_and_outlasts_an_update_of_that_in_any_stack(self) -> None:
        def member(role: Json, team: Json) -> Json:
            return resource("postgresql_grant_role", provider={"get_resource": "pg"}, role=role, grant_role=team, with_admin_option=True)

        def stack(limit: int, team: str = "team") -> Json:
            roles = {"user": self.named("role", "user", connection_limit=limit), "team": self.named("role", team), "club": self.named("role", "club")}
            return roles | {"pg": self.server, "member": member(attr("user", "name"), attr("team", "name"))}

        def memberships() -> list[str]:
            rows = sql(f"SELECT roleid::regrole::text FROM pg_auth_members WHERE admin_option AND member = '{self.prefix}_user'::regrole ORDER BY 1")
            return rows.replace(f"{self.prefix}_", "").split()

        self.up(stack(1))
        self.up({"pg": self.written(host="localhost"), "member": member(f"{self.prefix}_user", f"{self.prefix}_club")}, "--name other")
        for resources, left in (stack(1), "team"), (stack(2), "team"), (stack(2, "crew"), "crew"):
            self.up(resources)
            self.assertEqual((memberships(), self.effects("--repair")), (["club", left], {}))
            self.settle("drift demo")
        sql(f"GRANT pg_monitor TO {self.prefix}_user")
        self.fails("drift demo", 1, "pg_monitor")
        self.settle("up demo.yaml --repair")
        self.assertEqual((memberships(), sql(f"SELECT pg_has_role('{self.prefix}_user', 'pg_monitor', 'MEMBER')")), (["club", "crew"], "f"))

    def test_the_example_moves_to_another_server_and_is_deleted_with_its_tables(self) -> None:
        shutil.copy(Path(__file__).parents[2] / "examples/providers/database.yaml", self.folder)
        name, servers = f"{self.prefix}_shop", [os.environ["SETTLE_TEST_POSTGRES"], self.second_server()]

        def counts() -> list[str]:
            return [sql(f"SELECT count(*) FROM pg_roles WHERE rolname LIKE '{name}%'", server=it) for it in servers]

        for server in servers:
            self.settle(f"up database.yaml --yes -p port={urlsplit(server).port} -p admin={self.prefix} -p password={SECRET} -p name={name}")
            self.settle("drift database")
            sql(f"SET ROLE {name}_owner; CREATE TABLE orders ()", name, server)
        self.assertEqual((self.databases(), counts()), ({}, ["0", "2"]))
        self.settle("down database --yes")
        self.assertEqual(counts(), ["0", "0"])

    def test_a_rename_whose_answer_is_lost_keeps_its_object(self) -> None:
        self.up({"pg": self.server, "user": self.named("role", "user"), "shop": self.named("database", "shop")})
        made = self.databases()["shop"]
        self.write({"pg": self.server, "user": self.named("role", "user"), "shop": self.named("database", "new", owner=f"{self.prefix}_user")})
        # The change of its owner follows the rename, and waits for this lock.
        with subprocess.Popen(["psql", "-q", os.environ["SETTLE_TEST_POSTGRES"]], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as holder:
            assert holder.stdin
            print(f"BEGIN; DROP ROLE {self.prefix}_user;", file=holder.stdin, flush=True)
            until(lambda: sql(f"SELECT 1 FROM pg_stat_activity WHERE state = 'idle in transaction' AND query LIKE 'DROP ROLE {self.prefix}%'"))
            running = self.start("up demo.yaml")
            until(lambda: "new" in self.databases())
            self.assertIsNone(running.poll())
            running.kill()
        self.settle("up demo.yaml")
        self.assertEqual((self.databases(), self.resources()["shop"]["physical_id"], self.effects("--repair")), ({"new": made}, f"{self.prefix}_new", {}))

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
