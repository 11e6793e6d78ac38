"""The providers that need no server, through all that each can do, beside OpenTofu."""

from __future__ import annotations

import json
import time

from beside_tofu import BesideTofu
from sandbox import attr, resource


class Agreement(BesideTofu):
    def test_random(self) -> None:
        """Its types have no update in place, and nothing that could drift."""
        resources = {
            "id": resource("random_id", byte_length=4, keepers={"a": 1, "b": True}),
            "pet": resource("random_pet", prefix=attr("id", "hex")),
            "password": resource("random_password", length=20),
            "order": resource("random_shuffle", input=["a", "b", "c"]),
        }
        self.change(resources, id="create", pet="create", password="create", order="create")
        self.edit("password", {"special": True})
        self.edit("id", {"keepers": {"a": 2}}, id="replace", pet="replace")
        self.change(self.current | {"old": resource("random_id", byte_length=3) | {"import_id": "AAEC"}})
        self.edit("old", {"byte_length": 4}, old="replace")
        self.delete(order="delete")

    def test_tls(self) -> None:
        """It has no import. A certificate's drift is its age."""
        certificate = resource(
            "tls_self_signed_cert",
            private_key_pem=attr("key", "private_key_pem"),
            subject={"common_name": "shop.example"},
            validity_period_hours=24,
            allowed_uses=["server_auth"],
        )
        self.change({"key": resource("tls_private_key", algorithm="ED25519"), "certificate": certificate}, key="create", certificate="create")
        self.edit("certificate", {"early_renewal_hours": 2}, certificate="update")
        self.edit("certificate", {"subject": {"common_name": "other.example"}}, certificate="replace")
        self.edit("key", {"algorithm": "ECDSA"}, key="replace", certificate="replace")
        due = self.current | {"certificate": resource("tls_self_signed_cert", **certificate["properties"] | {"early_renewal_hours": 48})}
        self.up(due)
        self.their_plan(due)
        self.tofu("apply", "plan")
        self.assertEqual((self.effects(), self.their_plan(due)), ({"certificate": "replace"}, {"certificate": ("replace", ["ready_for_renewal"])}))
        self.delete(certificate="delete")

    def test_time(self) -> None:
        resources = {
            "now": resource("time_static", triggers={"release": "1"}),
            "later": resource("time_offset", base_rfc3339="2020-01-01T00:00:00Z", offset_days=1),
            "copy": resource("time_static", rfc3339=attr("later", "rfc3339")),
        }
        self.change(resources, now="create", later="create", copy="create")
        self.edit("later", {"offset_days": 2}, later="update", copy="replace")
        self.edit("now", {"triggers": {"release": "2"}}, now="replace")
        self.change(self.current | {"old": resource("time_static", triggers={}) | {"import_id": "2020-02-12T06:36:13Z"}})

        expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 1))
        expired = self.current | {"turn": resource("time_rotating", rotation_rfc3339=expiry)}
        self.up(expired)
        self.their_plan(expired)
        self.tofu("apply", "plan")
        self.fails("drift demo", 1, "turn")
        self.assertEqual((self.our_plan(""), self.their_plan(expired)), ({"turn": ("create", [])},) * 2)
        self.settle("down demo --yes")

    def test_local(self) -> None:
        """It has no update in place and no import. A new file is written over the old one, which is then not deleted."""
        file = self.folder / "settle.txt"
        resources = {
            "file": resource("local_file", filename=f"{self.folder}/@.txt", content="one"),
            "twin": resource("local_file", filename=f"{self.folder}/@.twin", content="one"),
            "read": resource("Data::local_file", filename=attr("file", "filename")),
            "copy": resource("local_file", filename=f"{self.folder}/@.copy", content=attr("read", "content")),
        }
        self.change(resources, file="create", twin="create", copy="create")
        self.edit("file", {"file_permission": "0640"}, file="replace", copy="replace")
        self.assertEqual(file.stat().st_mode & 0o777, 0o640)
        self.edit("file", {"content": "two", "file_permission": "0600"}, file="replace", copy="replace")
        self.assertEqual((file.stat().st_mode & 0o777, file.with_suffix(".copy").read_text()), (0o600, "two"))
        self.drift(lambda side: (self.folder / f"{side}.twin").unlink(), twin="create")
        self.edit("twin", {"filename": f"{self.folder}/@.moved"}, twin="replace")
        self.assertEqual([file.with_suffix(it).exists() for it in (".twin", ".moved")], [False, True])
        self.delete(twin="delete")
        self.assertEqual(list(self.folder.glob("settle.*")), [])

    def test_protocol_6_with_nested_attributes(self) -> None:
        for side in "settle", "tofu":
            (self.objects / side).mkdir()
        thing = resource("fake_thing", folder=f"{self.objects}/@", size=1, rules=[{"port": 2}, {"port": 1}])
        self.change({"thing": thing}, thing="create")
        self.edit("thing", {"rules": [{"port": 1}, {"port": 2}]})
        self.edit("thing", {"rules": [{"port": 1}, {"port": 3}]}, thing="update")
        self.edit("thing", {"zone": "b"}, thing="replace")

        def resize(side: str) -> None:
            (file,) = (self.objects / side).iterdir()
            file.write_text(json.dumps(json.loads(file.read_text()) | {"size": "9"}))

        self.drift(resize, thing="update")
        self.delete(thing="delete")
