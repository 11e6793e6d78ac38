"""Objects that lie within each other, as the schemas and databases of PostgreSQL do."""

from __future__ import annotations

import itertools
from urllib.parse import urlsplit

from postgresql_sandbox import CONFIGURATION, INNER, PostgreSQLSandbox, sql
from sandbox import Json, attr, resource


class Contents(PostgreSQLSandbox):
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

    def test_the_schema_of_another_stack_keeps_its_database_however_their_server_is_written(self) -> None:
        self.up({"pg": self.server, "shop": self.named("database", "shop")})
        self.write({"pg": self.server}, "empty.yaml")
        self.write({"pg": self.server, "shop": self.named("database", "new")}, "renamed.yaml")
        for server, protect in itertools.product((self.server, self.written(host="localhost")), (True, False)):
            self.up({"pg": server, "schema": self.schema(protect=protect)}, "--name other")
            for words in "up empty.yaml --name demo --yes", "down demo --yes":
                self.fails(words, 2, "schema of stack other would be deleted with shop")
            self.fails("up renamed.yaml --name demo", 2, "schema of stack other would lose track")
            if protect:
                self.settle("unprotect other --resource schema")
            self.settle("down other --yes")
        stays = {"pg": self.server, "alias": self.written(host="localhost"), "schema": self.schema(provider="alias", protect=True)}
        self.up(stays | {"shop": self.named("database", "shop")})
        self.write(stays)
        self.fails("up demo.yaml --yes", 2, "schema would be deleted with shop")

    def test_objects_on_another_server_are_in_nobodys_way(self) -> None:
        url = self.second_server()
        other = self.written(port=urlsplit(url).port)
        resources = {"shop": self.named("database", "shop"), "schema": self.schema(depends_on="shop")}
        self.up(resources | {"pg": self.server, "schema": resources["schema"] | {"protect": True}}, "--name production")
        for own in resources, {"shop": resources["shop"]}:
            self.up(own | {"pg": other})
            self.settle("down demo --yes")
            self.assertEqual(sql(f"SELECT count(*) FROM pg_database WHERE datname LIKE '{self.prefix}%'", server=url), "0")
        self.assertEqual(self.schemas(), ["s"])

    def test_a_schema_that_refuses_its_delete_goes_only_with_its_database(self) -> None:
        base = {"pg": self.server, "shop": self.named("database", "shop")}
        self.up(base | {"schema": resource("postgresql_schema", provider={"get_resource": "pg"}, name="s", database=attr("shop", "name"))})
        sql("CREATE TABLE s.kept ()", f"{self.prefix}_shop")
        self.write(base)
        self.fails("up demo.yaml --yes", 1, "cannot drop schema")
        self.assertEqual(self.schemas(), ["s"])
        self.settle("down demo --yes")
        self.assertEqual(self.databases(), {})

    def test_a_retained_schema_is_not_deleted_with_its_database(self) -> None:
        self.up(self.shop("UTF8", []))
        self.fails("down demo --yes --retain schema", 2, "schema cannot stay without shop")
        self.up(self.shop("UTF8", [], deletion_policy="Retain"))
        self.write({"pg": self.server})
        for words in "up demo.yaml --yes", "down demo --yes":
            self.fails(words, 2, "schema cannot stay without shop")
        self.settle("down demo --yes --retain shop")
        self.assertEqual(sql("SELECT nspname FROM pg_namespace WHERE nspname = 's'", f"{self.prefix}_shop"), "s")

    def test_a_retained_database_loses_no_schema(self) -> None:
        resources = self.shop("UTF8", [])
        self.up(resources)
        sql("CREATE TABLE s.kept ()", f"{self.prefix}_shop")
        self.fails("down demo --yes --retain shop", 2, "shop is to stay, and would lose schema")
        resources["shop"]["deletion_policy"] = "Retain"
        self.up(resources)
        resources["shop"]["properties"] |= {"name": f"{self.prefix}_other", "encoding": "LATIN1"}
        for wanted in resources, {"pg": self.server}:
            self.write(wanted)
            self.fails("up demo.yaml --yes", 2, "shop is to stay, and would lose schema")
        self.settle("down demo --yes --retain schema")
        self.assertEqual(sql("SELECT count(*) FROM s.kept", f"{self.prefix}_shop"), "0")

    def test_nor_does_one_that_its_holder_retains(self) -> None:
        self.write({"shop": resource("postgresql_database", provider={"get_param": "pg"}, name=f"{self.prefix}_shop")}, "inner.yaml", parameters=CONFIGURATION)
        self.up({"pg": self.server, "inner": INNER | {"deletion_policy": "Retain"}, "schema": self.schema(depends_on="inner")})
        self.write({"pg": self.server})
        for words in "up demo.yaml --yes", "down demo --yes":
            self.fails(words, 2, "inner/shop is to stay, and would lose schema")
        self.assertIn("schema", [it["name"] for it in self.settle("down demo --yes --retain schema")["retained"]])

    def test_a_function_is_gone_with_its_database(self) -> None:
        function = resource("postgresql_function", provider={"get_resource": "pg"}, database=attr("shop", "name"), name="one", returns="integer", language="sql", body="SELECT 1")
        self.up({"pg": self.server, "shop": self.named("database", "shop"), "function": function})
        sql(f"DROP DATABASE {self.prefix}_shop")
        self.settle("up demo.yaml --repair --yes")
        self.assertEqual(sql("SELECT one()", f"{self.prefix}_shop"), "1")
        sql(f"DROP DATABASE {self.prefix}_shop WITH (FORCE)")
        self.assertEqual(self.settle("down demo --yes")["retained"], [])

    def test_a_database_whose_delete_is_refused_stays_open(self) -> None:
        shop = f"{self.prefix}_shop"
        self.up({"pg": self.server, "shop": self.named("database", "shop")})
        sql(f"ALTER DATABASE {shop} CONNECTION LIMIT 7; CREATE SUBSCRIPTION s CONNECTION 'host=127.0.0.1' PUBLICATION p WITH (connect = false, slot_name = NONE)", shop)
        for words in "up demo.yaml --yes --replace shop", "down demo --yes":
            self.fails(words, 1, "subscription")
            self.assertEqual(sql("SELECT datconnlimit FROM pg_database WHERE datname = current_database()", shop), "7")

    def test_a_database_that_was_deleted_first_is_not_said_to_be_in_service(self) -> None:
        self.up({"pg": self.server, "shop": self.named("database", "shop")})
        self.write({"pg": self.server, "shop": self.named("database", "shop", lc_collate="none")})
        self.fails("up demo.yaml --yes", 1, "invalid locale")
        self.finish(self.start("why demo"), 0)
        self.assertIn("invalid locale", str(self.resources()["shop"]))
        self.assertNotIn("in service", self.printed)
