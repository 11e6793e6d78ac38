"""Which providers may run, and what they are given."""

from __future__ import annotations

import json

from sandbox import SECRET, Json, Sandbox, attr, resource


class Guards(Sandbox):
    def processes(self, options: str = "") -> list[Json]:
        """What the provider says of its process, to a stack and to one nested in that."""
        probe, outputs = {"probe": resource("Data::fake_process")}, {"facts": {"value": attr("probe", "facts")}}
        self.write(probe, "inner.yaml", outputs=outputs)
        outputs |= {"inner": {"value": attr("inner", "facts")}}
        return [json.loads(it) for it in self.up(probe | {"inner": {"type": "inner.yaml"}}, options, outputs=outputs).values()]

    def test_a_provider_gets_none_of_our_variables_and_a_private_folder(self) -> None:
        self.variables |= {"AWS_SECRET_ACCESS_KEY": SECRET, "OS_PASSWORD": SECRET}
        facts = self.processes()[0]
        given = facts["environment"]
        self.assertEqual([name for name, value in given.items() if self.variables.get(name) == value], ["PATH"])
        self.assertEqual((facts["mode"], given["HOME"]), (0o700, given["TMPDIR"]))

    def test_a_process_is_shared_within_a_tree_and_never_between_projects(self) -> None:
        self.serve("--allow-provider fake")
        ours, theirs = ({it["pid"] for it in self.processes(f"--project {name}")} for name in ("ours", "theirs"))
        self.assertEqual((len(ours), len(theirs), ours & theirs), (1, 1, set()))

    def test_a_server_runs_only_the_providers_that_it_is_allowed(self) -> None:
        self.install("odd", f"touch '{self.folder}/has run'")
        self.fails("worker --allow-provider nope", 2, "has no provider nope")
        self.write({"file": resource("local_file", filename="written", content="a")})
        for options in "", "--allow-provider random":
            self.serve(options)
            for command in "validate", "plan", "up":
                self.fails(f"{command} demo.yaml", 2, "no --allow-provider local")
        listed = {it["name"].split("::")[-1].split("_")[0] for it in self.settle("types Tofu::")}
        self.assertEqual((listed, list(self.folder.glob("[wh]*"))), ({"random"}, []))

    def test_a_worker_without_the_provider_says_so_and_changes_nothing(self) -> None:
        self.up({"thing": self.thing()})
        made = self.things()
        self.start("worker --log-level error")
        self.serve("--no-worker --allow-provider fake")
        for resources in {"thing": self.thing(zone="b")}, {}:
            self.write(resources)
            self.fails("up demo.yaml --yes", 1, "no --allow-provider fake")
        self.assertEqual(self.things(), made)

    def test_a_stack_that_names_no_provider_starts_none(self) -> None:
        self.install("odd", f"touch '{self.folder}/has run'")
        self.write({"one": {"type": "OS::Heat::Valeu"}})
        self.fails("validate demo.yaml", 2, "OS::Heat::Value")
        self.up({"one": {"type": "OS::Heat::RandomString"}})
        self.settle("types OS::Heat::Value")
        self.settle("down demo --yes")
        self.assertFalse((self.folder / "has run").exists())
