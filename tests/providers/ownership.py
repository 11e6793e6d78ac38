"""A resource comes to have another's object only if it is asked to."""

from __future__ import annotations

from postgresql_sandbox import PostgreSQLSandbox, sql
from sandbox import ASKED, Json, attr, resource


class Ownership(PostgreSQLSandbox):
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
        self.fails("up demo.yaml", 1, "may exchange 1 object", "left behind", "saved plan")
        self.fails("up demo.yaml --yes", 2, "shop: its new provider has an object with its id", "formerly")
        self.write(resources | {"shop": self.named("database", "shop", encoding="SQL_ASCII", lc_collate="C", lc_ctype="C")})
        self.fails("up demo.yaml --yes", 2, "in an update of its own first")
        self.write(resources | {"shop": resources["shop"] | {"protect": True}})
        self.fails("plan demo.yaml", 2, "shop would be exchanged")
        for old, why in ({"database": "postgres"}, "its new provider has"), ({"password": "old"}, "no secrets"), ({"hots": "old"}, "not hots"):
            self.write(resources | {"pg": self.written(formerly=old)})
            self.fails("up demo.yaml --yes", 2, why)
        self.write(resources)
        self.settle("plan demo.yaml --out saved")
        self.settle("apply saved")
        self.assertEqual((self.effects(), self.databases()), ({}, made))

    def test_an_exchange_that_no_plan_can_foresee_is_refused_and_a_rollback_undoes_one(self) -> None:
        def stack(host: str, **more: Json) -> Json:
            # No plan knows the value of a new random_shuffle.
            server = self.server | {"properties": self.server["properties"] | {"host": attr("host", "result", 0)} | more}
            return {"host": resource("random_shuffle", input=[host]), "pg": server, "shop": self.named("database", "shop")}

        self.up(stack("127.0.0.1"))
        made = self.databases()
        self.write(stack("localhost"))
        self.fails("up demo.yaml --yes --rollback", 1, "formerly", "ROLLBACK_COMPLETE")
        self.write(stack("localhost", formerly={"host": "127.0.0.1"}) | {"fails": self.thing(fault="refusal in create") | {"depends_on": "shop"}})
        self.fails("up demo.yaml --yes --rollback", 1, "no room", "ROLLBACK_COMPLETE")
        self.up(stack("localhost", formerly={"host": "127.0.0.1"}))
        self.assertEqual(self.databases(), made)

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

    def test_no_two_stacks_have_one_schema_however_their_server_is_written(self) -> None:
        sql(f"CREATE DATABASE {self.prefix}_shop")
        self.up({"pg": self.server, "schema": self.schema()}, "--name first")
        for server in self.server, self.written(host="localhost"), self.written(database="template1"):
            for is_asked in False, True:
                self.write({"pg": server, "schema": self.schema(update_policy={"import_existing": is_asked})})
                self.fails("plan demo.yaml", 2, "belongs to schema of stack first")
            self.write({"pg": server, "schema": self.schema(import_id=f"{self.prefix}_shop.s")})
            self.fails("up demo.yaml", 2, "belongs to schema of stack first")

    def test_a_create_takes_an_object_that_exists_only_if_asked_and_no_rollback_deletes_that(self) -> None:
        sql(f"CREATE DATABASE {self.prefix}_shop")
        sql("CREATE SCHEMA s; CREATE TABLE s.kept ()", f"{self.prefix}_shop")
        refusal = f"a postgresql_schema with the id {self.prefix}_shop.s exists already"
        self.write({"pg": self.server, "schema": self.schema()})
        self.fails("plan demo.yaml", 2, refusal)
        self.fails("up demo.yaml --rollback", 1, refusal, "ROLLBACK_COMPLETE")
        resources = {"pg": self.server, "schema": self.schema() | ASKED, "new": self.schema("new") | ASKED}
        self.write(resources)
        self.assertEqual([len(self.plan()[name]["remarks"]) for name in ("schema", "new")], [1, 0])
        self.write(resources | {"fails": self.thing(fault="refusal in create") | {"depends_on": ["schema", "new"]}})
        self.fails("up demo.yaml --yes --rollback", 1, "no room", "ROLLBACK_COMPLETE")
        self.assertEqual((self.schemas(), sql("SELECT count(*) FROM s.kept", f"{self.prefix}_shop")), (["s"], "0"))
        self.up(resources)
        self.settle("down demo --yes")
        self.assertEqual(self.schemas(), [])

    def test_a_database_that_exists_is_imported_and_updated_if_an_update_will_do(self) -> None:
        sql(f"CREATE DATABASE {self.prefix}_shop")
        made = self.databases()
        self.write({"pg": self.server, "shop": self.named("database", "shop", encoding="SQL_ASCII") | ASKED})
        self.fails("plan demo.yaml", 2, "no update can give it the template's encoding")
        self.write({"pg": self.server, "shop": self.named("database", "shop", connection_limit=7) | ASKED})
        self.assertEqual(self.plan()["shop"]["remarks"], ["it imports the object that exists, and changes its connection_limit (now -1)"])
        self.settle("up demo.yaml")
        self.assertEqual((self.databases(), self.effects("--repair")), (made, {}))
        self.assertEqual(sql(f"SELECT datconnlimit FROM pg_database WHERE oid = {made['shop']}"), "7")

    def test_a_rollback_to_a_template_that_was_refused_does_not_make_an_import_the_stacks(self) -> None:
        sql(f"CREATE DATABASE {self.prefix}_shop")
        made, shop = self.databases(), self.named("database", "shop")
        for first in shop, self.named("database", "shop", encoding="SQL_ASCII"):
            for way in ASKED, {"import_id": f"{self.prefix}_shop"}:
                self.write({"pg": self.server, "shop": first})
                self.fails("up demo.yaml", 1, "exists already")
                self.write({"pg": self.server, "shop": shop | way, "fails": self.thing(fault="refusal in create") | {"depends_on": "shop"}})
                self.fails("up demo.yaml --rollback --yes", 1, "no room")
                self.settle("down demo --yes")
                self.assertEqual(self.databases(), made)

    def test_the_refusal_of_an_object_that_exists_does_not_show_a_secret_name(self) -> None:
        name = f"{self.prefix}_secret"
        sql(f"CREATE ROLE {name}")
        role = resource("postgresql_role", provider={"get_resource": "pg"}, name={"get_param": "name"})
        self.write({"pg": self.server, "role": role}, parameters={"name": {"type": "string", "hidden": True, "default": name}})
        self.fails("plan demo.yaml", 2, "exists already")
        self.fails("up demo.yaml", 1, "exists already")
        self.assertNotIn(name, self.printed)

    def test_an_object_on_a_server_names_its_configuration(self) -> None:
        self.write({"role": resource("postgresql_role", name="user")})
        self.fails("validate demo.yaml", 2, "provider")

    def test_resources_of_one_stack_may_share_an_object(self) -> None:
        sql(f"CREATE DATABASE {self.prefix}_shop")
        self.up({"pg": self.server, "first": self.schema()})
        sql("CREATE TABLE s.kept ()", f"{self.prefix}_shop")
        for names in "abc", "d":
            self.up({"pg": self.server} | {name: self.schema() for name in names})
            self.assertEqual(sql("SELECT count(*) FROM s.kept", f"{self.prefix}_shop"), "0")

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
        self.fails("up demo.yaml --name third --yes", 2, "belongs to shop of stack")
        for name, left in ("demo", ["shop"]), ("other", []):
            self.settle(f"down {name} --yes")
            self.assertEqual(list(self.databases()), left)

    def test_a_second_name_for_a_server_does_not_lead_to_the_object_of_another_stack(self) -> None:
        sql(f"CREATE DATABASE {self.prefix}_shop")
        self.up({"pg": self.written(host="localhost"), "schema": self.schema()}, "--name first")
        for way in ASKED, {"import_id": f"{self.prefix}_shop.s"}:
            self.write({"pg": self.written(host=self.second_name()), "schema": self.schema() | way})
            self.fails("plan demo.yaml", 2, "belongs to schema of stack first")

    def test_an_import_stays_one_through_changes_that_fail_too(self) -> None:
        def failing(name: str, shop: Json) -> None:
            self.write({"pg": self.server, name: shop | ASKED, "fails": self.thing(fault="refusal in create") | {"depends_on": name}})

        sql(f"CREATE DATABASE {self.prefix}_shop")
        (made,) = self.databases().values()
        for name, database in ("shop", "shop"), ("shop", "store"), ("renamed", "store"):
            failing(name, self.named("database", database))
            self.fails("up demo.yaml --yes", 1, "no room")
        failing("renamed", self.named("database", "store", encoding="SQL_ASCII", lc_collate="C", lc_ctype="C"))
        self.fails("up demo.yaml --yes", 2, "no update has completed since it was imported")
        self.settle("down demo --yes")
        self.assertEqual(self.databases(), {"store": made})

    def test_what_an_import_has_been_put_into_or_given_to_is_left_with_it(self) -> None:
        database = f"{self.prefix}_shop"
        sql(f"CREATE DATABASE {database}")
        sql("CREATE EXTENSION hstore; CREATE TABLE kept (pairs hstore); CREATE SCHEMA s", database)
        extension = resource("postgresql_extension", provider={"get_resource": "pg"}, database=database, name="hstore", schema=attr("new", "name"))
        old = self.schema() | {"import_id": f"{database}.s"}
        old["properties"]["owner"] = attr("owner", "name")
        resources = {"pg": self.server, "owner": self.named("role", "owner"), "new": self.schema("new"), "old": old, "extension": extension | ASKED}
        self.write(resources | {"fails": self.thing(fault="refusal in create") | {"depends_on": list(resources)}})
        self.fails("up demo.yaml --rollback", 1, "no room", "ROLLBACK_COMPLETE")
        self.assertEqual((self.schemas(), sql("SELECT count(pairs) FROM kept", database)), (["new", "s"], "0"))

    def test_an_object_passes_to_a_new_name_and_back_to_one_whose_delete_has_failed(self) -> None:
        self.up({"pg": self.server, "shop": self.named("database", "shop")})
        made, resources = self.databases(), {"pg": self.server, "renamed": self.named("database", "shop")}
        self.up(resources | {"user": self.named("role", "user")})
        sql(f"CREATE TABLE kept (); ALTER TABLE kept OWNER TO {self.prefix}_user", f"{self.prefix}_shop")
        sql(f"GRANT CREATE ON DATABASE {self.prefix}_shop TO {self.prefix}_user")
        self.write(resources)
        self.fails("up demo.yaml --yes", 1, "cannot be dropped")
        self.up(resources | {"user": self.named("role", "user")})
        self.assertEqual((self.databases(), self.effects("--repair")), (made, {}))

    def test_a_rollback_undoes_what_a_new_name_has_changed_in_an_object(self) -> None:
        self.up({"pg": self.server, "shop": self.named("database", "shop", connection_limit=5)})
        made = self.databases()
        self.write({"pg": self.server, "renamed": self.named("database", "shop", connection_limit=9), "fails": self.thing(fault="refusal in create") | {"depends_on": "renamed"}})
        self.fails("up demo.yaml --yes --rollback", 1, "ROLLBACK_COMPLETE")
        self.assertEqual((self.databases(), sql(f"SELECT datconnlimit FROM pg_database WHERE oid = {made['shop']}")), (made, "5"))

    def test_going_back_after_a_failed_replacement_keeps_the_old_object_although_the_new_one_would_do(self) -> None:
        self.up({"pg": self.server, "shop": self.named("database", "old")})
        made, new = self.databases(), self.named("database", "new", encoding="LATIN1", lc_collate="C", lc_ctype="C")
        self.write({"pg": self.server, "shop": new, "fails": self.thing(fault="refusal in create") | {"depends_on": "shop"}})
        self.fails("up demo.yaml --yes", 1, "no room")
        self.finish(self.start("plan demo.yaml"), 0)
        self.assertIn(f"the object that is deleted is {self.prefix}_old", self.printed)
        self.write({"pg": self.server, "shop": self.named("database", "old", connection_limit=5)})
        self.assertEqual(self.plan()["shop"]["remarks"], [f"the object that is deleted is {self.prefix}_new"])
        self.settle("up demo.yaml --yes")
        self.assertEqual(self.databases(), made)
