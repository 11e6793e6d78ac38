"""Providers that crash, hang or talk nonsense, and workers that die."""

from __future__ import annotations

import json
import signal
from pathlib import Path

from sandbox import SECRET, Json, Sandbox, resource, until

LOST = "a fake_thing with its properties may exist"


def is_running(pid: str) -> bool:
    try:
        return " Z " not in Path("/proc", pid, "stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


class Crashes(Sandbox):
    def waiting(self) -> list[str]:
        """Once the provider is in a call that does not end: its process, its child, and its private folder."""
        file = self.folder / "waiting"
        until(lambda: file.exists() and file.read_text())
        return file.read_text().split()

    def test_a_program_that_is_no_provider_fails_only_its_own_types(self) -> None:
        for script, why in ("exit 3", "has ended at its start"), ("echo hello; sleep 600", "does not greet"):
            self.install("odd", script)
            self.write({"one": resource("odd_thing")})
            self.fails("up demo.yaml", 2, f"the provider odd {why}")
        self.up({"one": resource("random_id", byte_length=1)})

    def test_a_crash_or_nonsense_in_a_plan_is_told_and_makes_nothing(self) -> None:
        for fault, why in ("crash", "has crashed (panic: it cannot bear ******)"), ("nonsense", "its schema does not allow"):
            self.write({"bad": self.thing(fault=f"{fault} in plan", secret=SECRET)})
            self.fails("plan demo.yaml", 2, "resources.bad", why)
        self.write({"bad": self.thing(fault="deaf in plan")})
        self.fails("up demo.yaml --timeout 2s", 1, "bad")
        self.assertEqual(self.things(), [])

    def test_a_crash_in_a_delete_fails_that_resource_and_not_those_in_the_same_process(self) -> None:
        self.up({f"good{n}": self.thing() for n in range(8)} | {"bad": self.thing(fault="crash in delete")})
        self.fails("down demo --yes", 1, "bad", "has crashed")
        self.assertEqual(({name: it["status"] for name, it in self.resources().items()}, len(self.things())), ({"bad": "DELETE_FAILED"}, 1))

    def test_after_a_crash_or_nonsense_in_a_create_no_second_object_is_made_unasked(self) -> None:
        for count, fault in enumerate(("crash", "nonsense")):
            self.write({"bad": self.thing(fault=f"{fault} in create")})
            self.fails("up demo.yaml", 1, LOST, "import_id", "--replace bad")
            self.write({"bad": self.thing()})
            self.fails("up demo.yaml --yes", 2, LOST)
            self.assertEqual(len(self.things()), count + 1)
            self.settle("up demo.yaml --yes --replace bad")
            self.assertEqual(len(self.things()), count + 2)
            self.settle("down demo --yes")

    def test_a_guess_at_what_exists_refuses_a_create_unless_the_provider_crashes_on_it_or_repeats_it(self) -> None:
        def named(name: str, **properties: Json) -> Json:
            return self.thing(provider={"get_resource": "fake"}, name=name, **properties)

        resources = {"fake": resource("Provider::fake"), "slow": named("slow", fault="slow in create")}
        guesses = {fault: named(fault, fault=f"{fault} in guess") | {"depends_on": "later"} for fault in ("crash", "echo")}
        self.write(resources | guesses | {"later": resource("time_sleep", create_duration="2s")})
        running = self.start("up demo.yaml")
        until(lambda: len(self.things()) == 3 or running.poll() is not None)
        (self.folder / "go on").touch()
        self.finish(running, 0)
        (self.objects / "taken").write_text(json.dumps(json.loads(self.things()[0].read_text()) | {"name": "taken"}))
        self.write(resources | {"new": named("taken")})
        self.fails("up demo.yaml --yes", 2, "resources.new: a fake_thing with the id taken exists already")

    def test_a_half_made_object_is_kept_on_record_and_replaced(self) -> None:
        self.write({"bad": self.thing(fault="error in create")})
        self.fails("up demo.yaml", 1, "half made")
        half_made = self.things()
        self.up({"bad": self.thing()})
        self.assertEqual([it in half_made for it in self.things()], [False])

    def test_a_create_that_hangs_is_stopped_at_the_timeout_and_its_object_is_not_lost(self) -> None:
        self.write({"bad": self.thing(fault="hang in create"), "good": resource("random_id", byte_length=1)})
        self.fails("up demo.yaml --timeout 8s", 1, "bad", "Timeout")
        self.assertEqual(self.resources()["good"]["status"], "CREATE_COMPLETE")
        self.settle("down demo --yes")
        self.assertEqual(self.things(), [])

    def test_a_delete_does_not_wait_for_a_create_that_will_not_stop(self) -> None:
        self.serve("--allow-provider fake")
        self.write({"bad": self.thing(fault="deaf in create")})
        self.start("up demo.yaml")
        provider = self.waiting()[0]
        self.fails("down demo --yes", 1, LOST)
        until(lambda: not is_running(provider))
        self.settle("down demo --yes")

    def test_a_killed_worker_takes_its_providers_along_and_the_object_can_be_imported(self) -> None:
        self.write({"bad": self.thing(fault="slow in create")})
        command = self.start("up demo.yaml")
        provider, child, private = self.waiting()
        command.kill()
        until(lambda: not (is_running(provider) or is_running(child) or Path(private).exists()))
        self.fails("up demo.yaml", 1, LOST)
        (made,) = self.things()
        self.up({"bad": self.thing() | {"import_id": str(made)}})
        self.assertEqual(self.things(), [made])
        self.settle("down demo --yes")
        self.assertEqual(self.things(), [])

    def test_a_killed_worker_loses_only_the_creates_that_it_had_sent(self) -> None:
        self.write({f"r{n}": self.thing(fault="slow in create") for n in range(25)})
        server = self.serve("--allow-provider fake --lease 2s")
        command = self.start("up demo.yaml")
        until(lambda: len(self.things()) == 10)
        command.kill()
        server.kill()
        (self.folder / "go on").touch()
        self.serve("--allow-provider fake --lease 2s")
        until(lambda: not any("IN_PROGRESS" in it["status"] for it in self.resources().values()))
        failed = [it for it in self.resources().values() if it["failure"]]
        self.assertEqual(([LOST in it["reason"] for it in failed], len(self.things())), ([True] * 10, 25))

    def test_a_worker_that_is_told_to_stop_waits_for_its_create(self) -> None:
        self.write({"slow": self.thing(fault="slow in create")})
        command = self.start("up demo.yaml")
        self.waiting()
        command.send_signal(signal.SIGTERM)
        assert command.stderr
        self.assertTrue(any("waiting for a provider" in line for line in command.stderr))
        (self.folder / "go on").touch()
        command.wait(60)
        self.settle("up demo.yaml")
        self.assertEqual(len(self.things()), 1)
