"""Objects that are files on this machine."""

from __future__ import annotations

from sandbox import ASKED, Json, Sandbox, resource

KINDS = "local_file", "local_sensitive_file"


def file(content: str, kind: str = KINDS[0], **properties: Json) -> Json:
    return resource(kind, **{"filename": "file", "content": content} | properties)


class Files(Sandbox):
    def setUp(self) -> None:
        super().setUp()
        self.file = self.folder / "file"

    def roll_back(self, resources: Json) -> None:
        self.write(resources | {"fails": self.thing(fault="refusal in create") | {"depends_on": list(resources)}})
        self.fails("up demo.yaml --yes --rollback", 1, "no room", "ROLLBACK_COMPLETE")

    def test_a_file_that_exists_is_written_over_only_if_asked_and_no_rollback_deletes_that(self) -> None:
        (self.folder / "link").symlink_to(self.file)
        for kind, name in zip(KINDS, ("file", "link"), strict=True):
            self.file.write_text("theirs")
            own = file("ours", kind, filename=name, file_permission="0600")
            self.write({"file": own})
            self.fails("plan demo.yaml", 2, f"{self.file} exists already", "import_existing")
            self.fails("up demo.yaml --rollback", 1, "exists already", "ROLLBACK_COMPLETE")
            self.assertEqual(self.file.read_text(), "theirs")
            self.roll_back({"file": own | ASKED, "twin": file("ours", kind, filename="twin")})
            self.assertEqual((self.file.read_text(), self.file.stat().st_mode & 0o777, (self.folder / "twin").exists()), ("ours", 0o600, False))
            self.up({"file": own | ASKED})
            self.settle("down demo --yes")
            self.assertEqual((self.file.exists(), (self.folder / "link").is_symlink()), (False, True))

    def test_the_end_of_a_create_decides_whether_a_file_that_it_has_found_is_the_stacks(self) -> None:
        self.file.write_text("theirs")
        self.write({"file": file("ours") | ASKED, "fails": self.thing(fault="refusal in create")})
        self.fails("up demo.yaml --rollback", 1, "ROLLBACK_COMPLETE")
        self.assertTrue(self.file.exists())
        self.up({"file": file("ours") | ASKED}, "--name other")
        self.settle("down other --yes")
        self.assertFalse(self.file.exists())

    def test_a_file_of_another_stack_or_a_retained_one_is_not_written_over(self) -> None:
        self.up({"file": file("one") | {"deletion_policy": "Retain"}})
        self.write({"file": file("two", KINDS[1], filename="objects/../file") | ASKED})
        self.fails("up demo.yaml --name other", 1, "belongs to file of stack demo")
        for name in "file", "renamed":
            self.write({name: file("two") | {"deletion_policy": "Retain"}})
            self.fails("up demo.yaml --yes", 2, "is to be retained")
        self.assertEqual(self.file.read_text(), "one")

    def test_no_two_resources_have_one_file_but_two_may_swap_theirs(self) -> None:
        self.write({"file": file("one"), "copy": file("two")})
        self.fails("up demo.yaml --rollback", 1, "belongs to")
        self.up({"file": file("one"), "other": file("two", filename="other")})
        self.write({"file": file("one"), "copy": file("two", KINDS[1]) | ASKED})
        self.fails("up demo.yaml --yes", 2, "only one can")
        self.assertEqual(self.file.read_text(), "one")
        self.up({"file": file("one", filename="other"), "other": file("two")})
        self.assertEqual([(self.folder / it).read_text() for it in ("other", "file")], ["one", "two"])

    def test_an_edit_is_drift(self) -> None:
        self.up({"file": file("ours")})
        self.file.write_text("edited")
        self.fails("drift demo", 1, "content")
        self.up({"file": file("ours"), "more": self.thing()})
        self.fails("up demo.yaml --repair", 1, "--yes")
        self.assertEqual(self.file.read_text(), "edited")
        self.settle("up demo.yaml --repair --yes")
        self.assertEqual((self.file.read_text(), self.effects("--repair")), ("ours", {}))
        self.file.write_text("edited")
        self.settle("down demo --yes")
        self.assertFalse(self.file.exists())

    def test_a_file_passes_to_another_resource_and_back_in_a_rollback(self) -> None:
        for new in {"file": file("two")}, {"renamed": file("two", filename="./file")}, {"file": file("one", KINDS[1])}:
            self.up({"file": file("one")})
            self.roll_back(new)
            self.assertEqual(self.file.read_text(), "one")
            self.settle("drift demo")
            self.up(new)
            self.assertEqual([self.file.read_text()], [it["properties"]["content"] for it in new.values()])

    def test_a_file_is_found_from_another_working_folder_or_moves_with_its_own(self) -> None:
        home = self.folder
        first, second, moved = (home / name for name in ("first", "second", "moved"))
        first.mkdir()
        second.mkdir()
        self.folder = first
        self.up({"file": file("one")})
        self.folder = first.rename(moved)
        self.up({"file": file("two")})
        self.folder = second
        (second / "file").write_text("two")
        self.write({"file": file("two")})
        self.assertEqual((self.effects("--repair"), (moved / "file").read_text()), ({}, "two"))
        self.fails("up demo.yaml --replace file --yes", 2, f"its file is {moved}/file")
        self.settle("down demo --yes")
        self.assertEqual([(it / "file").exists() for it in (moved, second)], [False, True])

    def test_a_file_that_is_gone_is_made_again_only_in_its_own_folder(self) -> None:
        self.up({"file": file("one")})
        self.file.unlink()
        home, self.folder = self.folder, self.objects
        self.fails("up ../demo.yaml", 2, f"its file is {self.file}")
        self.folder = home
        self.settle("up demo.yaml")
        self.assertEqual((self.file.read_text(), self.things()), ("one", []))

    def test_a_file_that_is_to_stay_is_written_over_if_asked(self) -> None:
        self.file.write_text("theirs")
        self.write({"file": file("one") | ASKED, "fails": self.thing(fault="refusal in create") | {"depends_on": "file"}})
        self.fails("up demo.yaml", 1, "no room")
        for content in "two", "three":
            self.up({"file": file(content) | ASKED | {"deletion_policy": "Retain"}})
            self.assertEqual((self.file.read_text(), self.effects("--repair")), (content, {}))
