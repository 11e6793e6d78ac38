"""Objects that overlap each other, as the grants of PostgreSQL do."""

from __future__ import annotations

from postgresql_sandbox import CONFIGURATION, INNER, PostgreSQLSandbox, sql
from sandbox import ASKED, Json, attr, resource


class Overlaps(PostgreSQLSandbox):
    def readable(self) -> list[str]:
        return sql(f"SELECT table_name FROM information_schema.role_table_grants WHERE grantee = '{self.prefix}_user' ORDER BY 1", f"{self.prefix}_shop").split()

    def select(self, tables: str, provider: Json = None, **properties: Json) -> Json:
        own = {"role": f"{self.prefix}_user", "database": f"{self.prefix}_shop", "schema": "s", "object_type": "table", "privileges": ["SELECT"]}
        return resource("postgresql_grant", provider=provider or {"get_resource": "pg"}, objects=list(tables), **own | properties)

    def member(self) -> Json:
        return resource("postgresql_grant_role", provider={"get_resource": "pg"}, role=f"{self.prefix}_user", grant_role="pg_monitor")

    def admin_option(self) -> str:
        return sql(f"SELECT admin_option FROM pg_auth_members WHERE member = '{self.prefix}_user'::regrole")

    def with_tables(self) -> Json:
        self.up(self.shop("UTF8", []))
        sql("".join(f"CREATE TABLE s.{name} (i int);" for name in "abcd"), f"{self.prefix}_shop")
        return self.shop("UTF8", [])

    def test_the_delete_of_an_old_grant_leaves_the_new_one_whole(self) -> None:
        self.up(self.shop("UTF8", []))
        sql("CREATE TABLE s.a (); CREATE TABLE s.b ()", f"{self.prefix}_shop")
        for tables in ["a"], ["a", "b"], ["b"]:
            self.up(self.shop("UTF8", tables))
            self.assertEqual(self.readable(), tables)
        self.settle("down demo --yes")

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

    def test_a_rollback_leaves_a_privilege_that_was_there_before(self) -> None:
        base = self.with_tables() | {"grown": self.select("c")}
        self.up(base)
        sql(f"GRANT SELECT ON s.a, s.d TO {self.prefix}_user", f"{self.prefix}_shop")
        grants = {"old": self.select("a") | ASKED, "new": self.select("b"), "grown": self.select("cd") | ASKED}
        self.write(base | grants | {"fails": self.thing(fault="refusal in create") | {"depends_on": list(grants)}})
        self.fails("up demo.yaml --yes --rollback", 1, "no room", "ROLLBACK_COMPLETE")
        self.assertEqual(self.readable(), ["a", "c", "d"])

    def test_a_grant_writes_over_privileges_only_if_asked(self) -> None:
        base = self.with_tables() | {"select": self.select("b")}
        self.up(base)
        sql(f"GRANT SELECT, INSERT ON s.a TO {self.prefix}_user", f"{self.prefix}_shop")
        for more in {"new": self.select("a")}, {"new": self.select("ab")}, {"new": self.select("")}, {"select": self.select("ab")}:
            self.write(base | more)
            self.fails("up demo.yaml --yes", 2, "such as INSERT, SELECT", "import_existing")
        self.assertEqual(self.readable(), ["a", "a", "b"])
        self.up(base | {"new": self.select("a") | ASKED})
        self.assertEqual((self.readable(), self.effects("--repair")), (["a", "b"], {}))

    def test_a_grant_changes_under_a_new_name(self) -> None:
        base = self.with_tables()
        self.up(base | {"old": self.select("ab", privileges=["SELECT", "INSERT"])})
        self.up(base | {"new": self.select("bc")})
        self.assertEqual((self.readable(), self.effects("--repair")), (["b", "c"], {}))

    def test_a_grant_follows_the_name_of_its_role(self) -> None:
        base = self.with_tables()
        for name in "user", "other", "user":
            self.up(base | {"user": self.named("role", name), "select": self.select("a", role=attr("user", "name"))})
        self.assertEqual(self.readable(), ["a"])

    def test_a_repair_levels_the_tables_of_a_grant(self) -> None:
        base, user = self.with_tables(), f"{self.prefix}_user"
        for tables in "", "abcd":
            self.up(base | {"select": self.select(tables)})
            for by_hand in f"REVOKE SELECT ON s.c FROM {user}", f"GRANT DELETE ON s.b TO {user}; GRANT INSERT ON s.d TO {user}":
                sql(by_hand, f"{self.prefix}_shop")
                self.settle("up demo.yaml --repair")
                self.assertEqual(self.readable(), list("abcd"))

    def test_what_replaces_an_imported_grant_is_left_too_until_an_update_completes(self) -> None:
        self.with_tables()
        sql(f"GRANT SELECT ON s.a, s.b TO {self.prefix}_user", f"{self.prefix}_shop")
        for tables in "ab", "b":
            self.write({"pg": self.server, "select": self.select(tables) | ASKED, "fails": self.thing(fault="refusal in create") | {"depends_on": "select"}})
            self.fails("up demo.yaml --yes --name other", 1, "no room")
        self.settle("down other --yes")
        self.assertEqual(self.readable(), ["a", "b"])

    def test_a_grant_outlasts_its_tables(self) -> None:
        base = self.with_tables()
        self.up(base | {"select": self.select("abc")})
        for dropped, more, left in ("a", {"select": self.select("b")}, ["b"]), ("b", {}, []):
            sql(f"DROP TABLE s.{dropped}", f"{self.prefix}_shop")
            self.up(base | more)
            self.assertEqual(self.readable(), left)

    def test_a_membership_changes_the_options_of_an_earlier_one_only_if_asked(self) -> None:
        sql(f"CREATE ROLE {self.prefix}_user; GRANT pg_monitor TO {self.prefix}_user WITH ADMIN OPTION")
        self.write({"pg": self.server, "member": self.member()})
        self.fails("plan demo.yaml", 2, "has another with_admin_option")
        self.up({"pg": self.server, "member": self.member() | ASKED})
        self.assertEqual(self.admin_option(), "f")
        sql(f"GRANT pg_monitor TO {self.prefix}_user WITH ADMIN OPTION")
        self.up({"pg": self.server, "member": self.member()}, "--repair")
        self.assertEqual(self.admin_option(), "f")

    def test_a_membership_that_goes_is_left_to_a_role_that_lists_it(self) -> None:
        member = resource("postgresql_grant_role", provider={"get_resource": "pg"}, role=attr("user", "name"), grant_role="pg_monitor", with_admin_option=True)
        for key, left in ("roles", "f"), ("search_path", ""):
            self.up({"pg": self.server, "user": self.named("role", "user"), "member": member})
            self.up({"pg": self.server, "user": self.named("role", "user", **{key: ["pg_monitor"]})})
            self.assertEqual(self.admin_option(), left)

    def test_a_rollback_leaves_what_everyone_has_by_default_unless_the_database_is_new(self) -> None:
        connect = resource("postgresql_grant", provider={"get_resource": "pg"}, role="public", database=attr("shop", "name"), object_type="database", privileges=["CONNECT"])
        base = {"pg": self.server, "user": self.named("role", "user"), "shop": self.named("database", "shop")}
        failing = base | {"connect": connect, "fails": self.thing(fault="refusal in create") | {"depends_on": "connect"}}
        self.write(failing)
        self.fails("up demo.yaml", 1, "no room")
        self.assertEqual(self.settle("down demo --yes")["retained"], [])
        self.up(base)
        self.write(failing)
        self.fails("up demo.yaml", 2, "by default or as an owner")
        self.write(failing | {"connect": connect | ASKED})
        self.fails("up demo.yaml --rollback", 1, "ROLLBACK_COMPLETE")
        self.assertEqual(sql(f"SELECT has_database_privilege('{self.prefix}_user', '{self.prefix}_shop', 'CONNECT')"), "t")

    def share_with_another_stack(self, host: str) -> None:
        self.server["properties"]["host"] = "localhost"
        self.up(self.with_tables() | {"stays": self.select("ab"), "member": self.member()})
        self.up({"pg": self.written(host=host), "goes": self.select("b"), "member": self.member()}, "--name other")
        self.settle("down other --yes")
        self.assertEqual((self.readable(), self.admin_option()), (["a", "b"], "f"))

    def test_a_grant_or_a_membership_takes_nothing_from_that_of_another_stack(self) -> None:
        self.share_with_another_stack("127.0.0.1")

    def test_nor_from_one_that_has_another_name_for_the_server(self) -> None:
        self.share_with_another_stack(self.second_name())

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
