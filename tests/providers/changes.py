"""What Settle adds to a provider: schemas, secrets, consent, moves, protection, and upgrades."""

from __future__ import annotations

import json
import shlex
import shutil
from pathlib import Path

from sandbox import SECRET, Json, Sandbox, attr, resource


class Changes(Sandbox):
    def set_by_hand(self, **values: Json) -> None:
        (file,) = self.things()
        file.write_text(json.dumps(json.loads(file.read_text()) | values))

    def test_schemas_serve_validate_types_and_schema(self) -> None:
        for definition, hint in [
            (resource("tls_private_key", algoritm="RSA"), 'did you mean "algorithm"'),
            (resource("tls_privat_key"), 'did you mean "Tofu::tls_private_key"'),
            ({"type": "random_pet"}, "is written Tofu::random_pet"),
            (resource("external"), "only the data source Tofu::Data::external"),
            (resource("tsl_private_key"), "has no provider tsl"),
            (resource("random_id", byte_length=1, keepers={"a": []}), "keepers.a: expected a string"),
            (resource("random_id", byte_length=1, provider="random"), "get_resource of a Tofu::Provider::random"),
            (resource("random_id", byte_length=1) | {"external_id": "a"}, "external_id is not supported"),
        ]:
            self.write({"one": definition})
            self.fails("validate demo.yaml", 2, hint)
        (self.folder / "mode.yaml").write_text("heat_template_version: wallaby\nresources: {a: {type: Tofu::local_file, properties: {filename: a, file_permission: 0644}}}")
        self.fails("validate mode.yaml", 2, "mode.yaml:2", "as octal")
        self.write({"one": resource("tls_private_key", algorithm="ROT13")})
        self.fails("plan demo.yaml", 2, "resources.one", "algorithm", "ED25519")
        self.assertIn("algorithm", [it["name"] for it in self.settle("types Tofu::tls_private_key")["properties"]])
        self.assertIn("Tofu::Data::local_file", json.dumps(self.settle("schema")))

    def test_sensitive_attributes_are_masked_wherever_they_go(self) -> None:
        def stack(length: int) -> Json:
            return {
                "login": resource("Provider::fake", token=SECRET),
                "password": resource("random_password", length=length, special=False),
                "file": resource("local_file", filename="kept", content=attr("password", "result")),
                "thing": self.thing(secret=SECRET, provider={"get_resource": "login"}),
            }

        passwords = []
        for length in 20, 21:
            self.write(stack(length))
            self.plan()
            self.up(stack(length))
            passwords.append((self.folder / "kept").read_text())
        self.set_by_hand(secret=f"other-{SECRET}")
        self.fails("drift demo", 1, "secret")
        self.write(stack(21) | {"refused": self.thing(secret=SECRET, fault="refusal in create")})
        self.fails("up demo.yaml --yes --log-level debug", 1, "no room for ******")
        self.write(stack(21) | {"thing": self.thing(secret=SECRET, sise=1)})
        self.fails("validate demo.yaml", 2, "size")
        for words in "events demo", "resources demo", "show demo":
            self.settle(words)
        self.up({"password": resource("random_password", length=len(SECRET)) | {"import_id": SECRET}}, "--name imported")
        stored = b"".join(it.read_bytes() for it in (self.folder / ".local").rglob("*.db*"))
        for secret in SECRET, *passwords:
            self.assertEqual([line for line in self.printed.splitlines() if secret in line], [])
            self.assertNotIn(secret.encode(), stored)

    def test_an_export_has_no_form_of_a_hidden_value_and_an_adoption_takes_that_again(self) -> None:
        key, value = {"get_param": "key"}, shlex.quote(f'key="{SECRET}"\nü')
        as_json = {"str_replace": {"template": "ALL", "params": {"ALL": {"key": key}}}}
        resources = {"file": resource("local_file", filename="key", content=as_json), "pet": resource("random_pet", keepers={"key": key})}
        self.up(resources, f"-p {value}", parameters={"key": {"type": "string", "hidden": True}})
        (self.folder / "masked.json").write_text(self.finish(self.start("export demo"), 0)[0])
        self.finish(self.start("abandon demo whole.json"), 0)
        self.settle(f"adopt demo masked.json -p {value}")
        self.assertEqual(self.effects(f"--repair -p {value}"), {})
        self.assertNotIn(SECRET, self.printed)

    def test_an_export_whose_masks_the_template_cannot_fill_is_not_adopted(self) -> None:
        self.up({"id": resource("random_id", byte_length=4, prefix={"get_param": "key"})}, f"-p key={SECRET}", parameters={"key": {"type": "string", "hidden": True}})
        (self.folder / "masked.json").write_text(self.finish(self.start("export demo"), 0)[0])
        self.finish(self.start("abandon demo whole.json"), 0)
        self.fails(f"adopt demo masked.json -p key={SECRET}", 1, "Adopt the file that abandon writes")
        self.settle("down demo --yes")
        self.settle("adopt demo whole.json")

    def test_a_replacement_or_a_delete_needs_consent_and_protection_forbids_it(self) -> None:
        self.up({"thing": self.thing()})
        made = self.things()
        for resources in {"thing": self.thing(zone="b")}, {}:
            self.write(resources)
            self.fails("up demo.yaml", 1, "--yes")
        self.up({"thing": self.thing(size=2) | {"protect": True}})
        self.write({"thing": self.thing(zone="b") | {"protect": True}})
        self.fails("up demo.yaml --yes", 2, "protect")
        self.fails("down demo --yes", 2, "protect")
        self.assertEqual(self.things(), made)

    def test_a_move_keeps_the_object_and_so_does_a_rename_to_the_same_file(self) -> None:
        file = resource("local_file", filename="kept", content="a")
        self.up({"thing": self.thing(), "file": file})
        made = self.things()
        self.write({"thing": self.thing()}, "inner.yaml")
        self.up({"inner": {"type": "inner.yaml"}, "renamed": file}, moved={"thing": "inner/thing"})
        self.assertEqual((self.things(), (self.folder / "kept").read_text(), self.effects()), (made, "a", {}))

    def test_a_delete_that_takes_another_object_along_says_so_once(self) -> None:
        self.up({"old": self.thing(fault="link")})
        self.write({"new": self.thing(fault="link")})
        self.fails("up demo.yaml --yes", 1, "has also taken from new")
        self.settle("up demo.yaml --repair --yes")
        self.assertEqual(([it.name for it in self.things()], self.effects("--repair")), (["link"], {}))

    def test_a_delete_neither_repairs_nor_blames_the_drift_of_its_like(self) -> None:
        def group(count: int) -> Json:
            return {"group": {"type": "OS::Heat::ResourceGroup", "properties": {"count": count, "resource_def": self.thing(size=1)}}}

        self.up(group(1))
        self.set_by_hand(size="5")
        (first,) = self.things()
        self.up(group(70))
        self.up(group(1))
        self.assertEqual((self.things(), json.loads(first.read_text())["size"]), ([first], "5"))

    def test_drift_stays_until_it_is_repaired_and_never_replaces_unasked(self) -> None:
        self.up({"thing": self.thing(size=1)})
        self.set_by_hand(size="5", zone="b")
        made = self.things()
        self.assertEqual(self.effects(), {})
        self.up({"thing": self.thing(size=1)})
        self.fails("drift demo", 1, "size", "zone")
        self.write({"thing": self.thing(size=2)})
        self.fails("up demo.yaml --yes", 2, "its zone was changed outside")
        self.assertEqual((self.things(), self.effects("--repair")), (made, {"thing": "replace"}))
        self.up({"thing": self.thing(size=2, zone="b")})
        self.assertEqual((self.things(), json.loads(made[0].read_text())["size"]), (made, "2"))

    def test_a_failed_replacement_leaves_the_old_object_unless_that_goes_first(self) -> None:
        self.up({"thing": self.thing()})
        made, refused = self.things(), self.thing(zone="b", fault="refusal in create")
        self.write({"thing": refused})
        self.fails("up demo.yaml --yes", 1, "delete_first")
        self.assertEqual(self.things(), made)
        self.write({"thing": refused | {"update_policy": {"delete_first": True}}})
        self.fails("plan demo.yaml --exit-code", 1, "deleted first")
        self.fails("up demo.yaml --yes", 1, "no room")
        self.assertEqual(self.things(), [])
        self.up({"thing": self.thing()})
        self.assertEqual(len(self.things()), 1)

    def test_an_import_is_refused_if_it_would_replace_or_is_anothers(self) -> None:
        self.up({"thing": self.thing(size=1) | {"deletion_policy": "Retain"}})
        (made,) = self.things()
        self.settle("down demo --yes")
        for definition, hint in (self.thing(zone="b") | {"import_id": str(made)}, "the template's zone"), (self.thing() | {"import_id": f"{made}0"}, "no such object"):
            self.write({"thing": definition})
            self.fails("up demo.yaml --yes", 2, hint)
        size = resource("random_integer", min=2, max=2)
        self.up({"size": size, "thing": self.thing(size=attr("size", "result")) | {"import_id": str(made)}})
        self.assertEqual((self.things(), json.loads(made.read_text())["size"]), ([made], "2"))
        self.fails("up demo.yaml --name other --yes", 2, "belongs to thing of stack demo")

    def test_a_data_source_is_read_again_also_within_a_nested_stack(self) -> None:
        source = self.folder / "source"
        source.write_text("one")
        self.write({"read": resource("Data::local_file", filename="source")}, "inner.yaml", outputs={"text": {"value": attr("read", "content")}})
        resources = {"inner": {"type": "inner.yaml"}, "thing": self.thing(zone=attr("inner", "text"))}
        outputs = {"text": {"value": attr("inner", "text")}}
        self.assertEqual((self.up(resources, outputs=outputs), self.effects()), ({"text": "one"}, {}))
        source.write_text("two")
        change = self.plan()["thing"]
        self.assertEqual((change["effect"], change["uncertain"], change["differences"][0]["new"]), ("replace", False, "two"))
        self.assertEqual(self.up(resources, outputs=outputs), {"text": "two"})

    def test_state_is_upgraded_and_an_older_or_missing_provider_changes_nothing(self) -> None:
        self.install_fake(protocol=5)
        resources, outputs = {"thing": self.thing(size=7), "value": {"type": "OS::Heat::RandomString"}}, {"size": {"value": attr("thing", "size")}}
        self.assertEqual(self.up(resources, outputs=outputs), {"size": "7"})
        self.install_fake(release=2)
        self.assertEqual((self.effects(), self.up(resources, outputs=outputs)), ({}, {"size": 7}))
        before = self.resources(), self.things()
        self.install_fake(release=1)
        for why in "is older than this resource's state", "has no provider fake":
            self.fails("up demo.yaml --yes", 2, why)
            self.fails("down demo --yes", 2, why)
            self.assertEqual((self.resources(), self.things()), before)
            (self.providers / "terraform-provider-fake").unlink(missing_ok=True)
        self.settle("down demo --yes --retain thing")
        self.assertEqual(self.things(), before[1])

    def test_an_abandoned_stack_is_adopted_with_its_states(self) -> None:
        resources = {"login": resource("Provider::fake"), "thing": self.thing(provider={"get_resource": "login"}), "key": resource("random_password", length=9)}
        outputs = {"key": {"value": attr("key", "result")}}
        before = self.up(resources, outputs=outputs), self.things()
        self.finish(self.start("abandon demo export.json"), 0)
        self.settle("adopt demo export.json")
        self.assertEqual((self.effects(), (self.up(resources, outputs=outputs), self.things())), ({}, before))
        self.settle("down demo --yes")
        self.assertEqual(self.things(), [])

    def test_the_example(self) -> None:
        shutil.copy(Path(__file__).parents[2] / "examples/providers/certificate.yaml", self.folder)
        outputs = self.settle("up certificate.yaml")["outputs"]
        self.assertEqual((self.folder / "shop.example.pem").read_text(), outputs["certificate"])
        self.settle("plan certificate.yaml --exit-code")
        self.settle("down certificate --yes")
        self.assertEqual(list(self.folder.glob("shop.*")), [])
