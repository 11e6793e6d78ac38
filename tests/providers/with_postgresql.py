"""The provider for PostgreSQL, beside OpenTofu; and objects that contain or overlap each other."""

from __future__ import annotations

import os
import subprocess
import uuid
from urllib.parse import urlsplit

from beside_tofu import BesideTofu
from sandbox import SECRET, Json, attr, resource, until

#: The parameters of a nested template that takes a configuration, and a resource that gives it one.
CONFIGURATION = {"pg": {"type": "string", "hidden": True}}
INNER: Json = {"type": "inner.yaml", "properties": {"pg": {"get_resource": "pg"}}}


def sql(statement: str, database: str = "") -> str:
    url = urlsplit(os.environ["SETTLE_TEST_POSTGRES"])
    return subprocess.run(["psql", "-Atc", statement, url._replace(path=database or url.path).geturl()], capture_output=True, text=True, check=True).stdout.strip()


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
        self.server["properties"] |= {"password": f"another-{SECRET}", "connect_timeout": 20}
        self.write({"pg": self.server, "shop": shop})
        self.assertEqual(self.effects(), {"pg": "update", "extra": "delete"})
        self.settle("up demo.yaml --yes")
        self.server["properties"]["host"] = "localhost"
        self.write({"pg": self.server, "shop": shop})
        self.assertEqual(self.effects()["shop"], "update")
        self.settle("up demo.yaml --yes")
        self.assertEqual(self.databases(), kept)
        self.settle("down demo --yes")

    def test_another_object_with_the_same_id_is_taken_only_with_consent(self) -> None:
        for name in "first", "second":
            sql(f"CREATE DATABASE {self.prefix}_{name}")

        resources = {"pg": self.server, "shop": self.named("database", "shop")}
        self.server["properties"]["database"] = f"{self.prefix}_first"
        self.up(resources)
        made = self.databases()
        self.server["properties"]["database"] = f"{self.prefix}_second"
        self.write(resources)
        change = self.plan()["shop"]
        self.assertEqual((change["effect"], change["destroys"], change["needs_consent"]), ("update", False, True))
        self.fails("up demo.yaml", 1, "may exchange 1 object", "left behind", "--yes")
        self.write(resources | {"shop": self.named("database", "shop", encoding="SQL_ASCII", lc_collate="C", lc_ctype="C")})
        self.fails("up demo.yaml --yes", 2, "in an update of its own first")
        self.write(resources)
        self.settle("plan demo.yaml --out saved")
        self.settle("apply saved")
        self.assertEqual((self.effects(), self.databases()), ({}, made))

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
        self.up({"pg": self.server, "shop": self.named("database", "shop")})
        self.write({"schema": schema | {"properties": schema["properties"] | {"provider": {"get_param": "pg"}}}}, "inner.yaml", parameters=CONFIGURATION)
        for path, own in ("schema", {"schema": schema}), ("inner/schema", {"inner": INNER}):
            stays = {"pg": self.server, "role": self.named("role", "shop")} | own
            self.up(stays | {"shop": self.named("database", "shop")}, moved={"schema": "inner/schema"} if "inner" in own else {})
            for shop in {}, {"shop": self.named("database", "other", template="template1")}:
                self.write(stays | shop)
                self.fails("up demo.yaml --yes", 2, f"{path} would be deleted with shop")
        # The schema does not lie in the role that has the name of its database.
        self.up({"pg": self.server, "shop": self.named("database", "shop"), "inner": INNER})

    def test_what_names_a_database_must_follow_it_to_be_made_again_with_it(self) -> None:
        own = {"provider": {"get_param": "pg"}, "database": f"{self.prefix}_the shop"}
        create = resource("postgresql_grant", role=f"{self.prefix}_user", object_type="database", privileges=["CREATE"], **own)
        self.write({"schema": resource("postgresql_schema", name="s", **own), "create": create}, "inner.yaml", parameters=CONFIGURATION)

        def stack(encoding: str, **inner: Json) -> Json:
            shop = self.named("database", "the shop", encoding=encoding, lc_collate="C", lc_ctype="C")
            return {"pg": self.server, "user": self.named("role", "user"), "shop": shop} | inner

        self.up(stack("UTF8"))
        self.up(stack("UTF8", inner=INNER))
        made = self.databases()
        self.write({name: it for name, it in stack("UTF8", inner=INNER).items() if name != "shop"})
        self.assertEqual(sorted(self.plan()["shop"]["deleted_with"]), [f"perhaps inner/{it}, which names it" for it in ("create", "schema")])
        self.write(stack("SQL_ASCII", inner=INNER))
        self.fails("up demo.yaml --yes", 2, "give inner depends_on: shop")
        self.assertEqual(self.databases(), made)
        self.up(stack("SQL_ASCII", inner=INNER | {"depends_on": "shop"}))
        self.assertNotEqual(self.databases(), made)
        self.settle("drift demo")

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
            self.assertEqual(self.readable(), tables)
        self.settle("down demo --yes")

    def readable(self) -> list[str]:
        return sql(f"SELECT table_name FROM information_schema.role_table_grants WHERE grantee = '{self.prefix}_user' ORDER BY 1", f"{self.prefix}_shop").split()

    def select(self, tables: str, provider: Json = None, **properties: Json) -> Json:
        own = {"role": f"{self.prefix}_user", "database": f"{self.prefix}_shop", "schema": "s", "object_type": "table", "privileges": ["SELECT"]}
        return resource("postgresql_grant", provider=provider or {"get_resource": "pg"}, objects=list(tables), **own | properties)

    def with_tables(self) -> Json:
        self.up(self.shop("UTF8", []))
        sql("".join(f"CREATE TABLE s.{name} (i int);" for name in "abcd"), f"{self.prefix}_shop")
        return self.shop("UTF8", [])

    def test_a_grant_that_goes_takes_nothing_from_one_that_overlaps_it(self) -> None:
        other = {"type": self.server["type"], "properties": self.server["properties"] | {"database": f"{self.prefix}_shop"}}
        base = self.with_tables() | {"other": other, "stays": self.select("bc", {"get_resource": "other"})}
        self.write({"goes": self.select("ab", {"get_param": "pg"})}, "inner.yaml", parameters=CONFIGURATION)
        narrowed = self.select("a") | {"update_policy": {"delete_first": True}}
        for before, after, left in [
            ({"goes": self.select("ab")}, {}, "bc"),
            ({"goes": self.select("")}, {}, "bc"),
            ({"inner": INNER}, {}, "bc"),
            ({"goes": self.select("ab")}, {"goes": narrowed}, "abc"),
        ]:
            self.up(base | before)
            self.up(base | after)
            self.assertEqual(self.readable(), list(left))
            self.settle("drift demo")

    def test_a_grant_that_is_made_or_changed_takes_nothing_from_another_or_says_so(self) -> None:
        def has(call: str) -> bool:
            return sql(f"SELECT has_{call}".replace("(", f"_privilege('{self.prefix}_user', "), f"{self.prefix}_shop") == "t"

        base = self.with_tables() | {"write": self.select("a", privileges=["SELECT", "INSERT"]), "column": self.select("b", object_type="column", columns=["i"])}
        self.up(base)
        for more in {"all": self.select("")}, {"all": self.select("", privileges=["SELECT", "INSERT"])}, {"all": self.select("")}, {}:
            self.up(base | more)
            self.assertEqual((has("table('s.a', 'INSERT')"), has("column('s.b', 'i', 'SELECT')"), has("table('s.c', 'SELECT')")), (True, True, bool(more)))
        base = self.shop("UTF8", []) | {"all": self.select("")}
        self.up(base)
        self.write(base | {"rival": self.select("", privileges=["DELETE"])})
        self.fails("up demo.yaml", 1, "it overlaps all")
        self.assertTrue(has("table('s.a', 'SELECT')"))

    def test_a_rename_is_refused_if_a_record_would_mean_nothing_or_another_object(self) -> None:
        base = self.shop("UTF8", []) | {"spare": self.named("database", "spare")}
        self.up(base)
        made = self.databases()
        renamed = {"shop": self.named("database", "old", encoding="UTF8", lc_collate="C", lc_ctype="C")}
        stale = {"schema": resource("postgresql_schema", provider={"get_resource": "pg"}, name="s", database=f"{self.prefix}_shop", drop_cascade=True)}
        for change, hint in [
            (renamed, "would lose track of schema"),
            (renamed | stale, "would lose track of schema"),
            (renamed | {"spare": self.named("database", "shop")}, "a name would pass"),
            ({"spare": self.named("database", "old"), "new": resource("postgresql_schema", provider={"get_resource": "pg"}, name="s", database=attr("spare", "name"))}, "in a later update"),
            ({"spare": self.named("database", "old"), "new": self.named("database", "spare")}, "a name would pass"),
        ]:
            self.write(base | change)
            self.fails("up demo.yaml --yes", 2, hint)
        self.write({name: it for name, it in base.items() if name != "usage"} | {"user": self.named("role", "other")})
        self.fails("up demo.yaml --yes", 2, "would lose track of usage")
        self.up(base | {"user": self.named("role", "other")})
        self.assertEqual(self.databases(), made)

        # The way that the refusal shows.
        sql("CREATE TABLE s.kept ()", f"{self.prefix}_shop")
        self.up(base | {"user": self.named("role", "other"), "schema": base["schema"] | {"deletion_policy": "Retain"}})
        self.up({name: base[name] for name in ("pg", "shop")} | {"user": self.named("role", "other")})
        self.up({"pg": self.server} | renamed)
        self.up({"pg": self.server, "schema": base["schema"] | {"import_id": f"{self.prefix}_old.s"}} | renamed)
        self.assertEqual(sql("SELECT count(*) FROM s.kept", f"{self.prefix}_old"), "0")

    def test_a_membership_outlasts_another_name_for_the_server_or_for_its_role(self) -> None:
        member = resource("postgresql_grant_role", provider={"get_resource": "pg"}, role=attr("user", "name"), grant_role=attr("team", "name"))
        resources = {"pg": self.server, "team": self.named("role", "team"), "member": member}
        for host, name, limit in ("127.0.0.1", "user", 1), ("localhost", "user", 1), ("127.0.0.1", "user", 2), ("127.0.0.1", "other", 2):
            self.server["properties"]["host"] = host
            self.up(resources | {"user": self.named("role", name, connection_limit=limit)})
            self.assertEqual(sql(f"SELECT pg_has_role('{self.prefix}_{name}', '{self.prefix}_team', 'MEMBER')"), "t")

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

    def test_a_protected_schema_of_another_stack_protects_its_database(self) -> None:
        self.up({"pg": self.server, "shop": self.named("database", "shop")})
        schema = resource("postgresql_schema", provider={"get_resource": "pg"}, name="s", database=f"{self.prefix}_shop")
        self.up({"pg": self.server, "schema": schema | {"protect": True}}, "--name other")
        self.write({"pg": self.server})
        for words in "up demo.yaml --yes", "down demo --yes":
            self.fails(words, 2, "schema of stack other would be deleted with shop")
        self.settle("unprotect other --resource schema")
        self.settle("down demo --yes")

    def test_a_retained_schema_is_not_deleted_with_its_database(self) -> None:
        self.up(self.shop("UTF8", []))
        self.fails("down demo --yes --retain schema", 2, "schema cannot stay without shop")
        self.up(self.shop("UTF8", [], deletion_policy="Retain"))
        self.write({"pg": self.server})
        for words in "up demo.yaml --yes", "down demo --yes":
            self.fails(words, 2, "schema cannot stay without shop")
        self.settle("down demo --yes --retain shop")
        self.assertEqual(sql("SELECT nspname FROM pg_namespace WHERE nspname = 's'", f"{self.prefix}_shop"), "s")

    def test_a_schema_that_two_stacks_have_made_goes_with_the_last(self) -> None:
        sql(f"CREATE DATABASE {self.prefix}_shop")
        sql(f"CREATE ROLE {self.prefix}_admin SUPERUSER LOGIN PASSWORD '{SECRET}'")
        for name, user in ("first", self.prefix), ("second", f"{self.prefix}_admin"):
            self.server["properties"]["username"] = user
            self.up({"pg": self.server, "schema": resource("postgresql_schema", provider={"get_resource": "pg"}, name="s", database=f"{self.prefix}_shop")}, f"--name {name}")
        for name, left in ("second", "s"), ("first", ""):
            self.settle(f"down {name} --yes")
            self.assertEqual(sql("SELECT nspname FROM pg_namespace WHERE nspname = 's'", f"{self.prefix}_shop"), left)

    def test_a_rollback_takes_nothing_from_a_grant_that_overlaps_a_new_one(self) -> None:
        base = self.with_tables() | {"stays": self.select("bc")}
        self.up(base)
        self.write(base | {"new": self.select("ab"), "fails": self.thing(fault="refusal in create") | {"depends_on": "new"}})
        self.fails("up demo.yaml --rollback", 1, "ROLLBACK_COMPLETE")
        self.assertEqual(self.readable(), ["b", "c"])

    def test_grants_pass_between_nested_stacks_that_are_updated_side_by_side(self) -> None:
        base = self.with_tables()
        for first, second in ("ab", "cd"), ("cd", "ab"), ("bc", "a"), ("a", "bcd"):
            for name, tables in ("first", first), ("second", second):
                self.write({"select": self.select(tables, {"get_param": "pg"})}, f"{name}.yaml", parameters=CONFIGURATION)
            self.up(base | {name: INNER | {"type": f"{name}.yaml"} for name in ("first", "second")})
            self.assertEqual(self.readable(), sorted(first + second))

    def test_a_new_configuration_does_not_lead_to_the_object_of_another_stack(self) -> None:
        resources = {"pg": self.server, "shop": self.named("database", "shop")}
        self.up(resources)
        sql(f"DROP DATABASE {self.prefix}_shop")
        self.server["properties"]["host"] = "localhost"
        self.up(resources, "--name other")
        self.server["properties"]["database"] = "template1"
        self.write(resources)
        self.fails("up demo.yaml --yes", 2, "belongs to shop of stack other")
        self.write(resources | {"shop": resources["shop"] | {"import_id": f"{self.prefix}_shop"}})
        self.fails("up demo.yaml --name third --yes", 2, "belongs to shop of stack other")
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
