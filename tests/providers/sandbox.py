"""A folder in which `settle` has one stack, and providers to make it with."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = Any
SECRET = "correct-horse-battery"
#: The keys of a resource that may take an object which exists.
ASKED = {"update_policy": {"import_existing": True}}


def resource(kind: str, **properties: Json) -> Json:
    return {"type": f"Tofu::{kind}", "properties": properties}


def attr(*path: str | int) -> Json:
    return {"get_attr": list(path)}


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("it has not come about")
        time.sleep(0.05)


class Sandbox(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.providers, self.objects = self.folder / "providers", self.folder / "objects"
        self.providers.mkdir()
        self.objects.mkdir()
        for program in Path(os.environ["PROVIDERS"]).rglob("terraform-provider-*"):
            (self.providers / program.name).symlink_to(program)
        self.install_fake()
        self.variables = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "SETTLE_PROVIDER_DIR": str(self.providers)}
        #: All that the commands have printed.
        self.printed = ""

    def install_fake(self, protocol: int = 6, release: int = 1) -> None:
        command = shlex.join([sys.executable, "-B", str(Path(__file__).with_name("fake_provider.py"))])
        self.install("fake", f"exec {command} {protocol} {release}")

    def install(self, name: str, script: str) -> None:
        program = self.providers / f"terraform-provider-{name}"
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)

    def thing(self, **properties: Json) -> Json:
        return resource("fake_thing", folder=str(self.objects), **properties)

    def things(self) -> list[Path]:
        return sorted(self.objects.iterdir())

    def write(self, resources: Json, file: str = "demo.yaml", **sections: Json) -> None:
        (self.folder / file).write_text(json.dumps({"heat_template_version": "2021-04-16", "resources": resources} | sections, indent=1))

    def start(self, words: str) -> subprocess.Popen[str]:
        command = [os.environ["SETTLE"], *shlex.split(words)]
        process = subprocess.Popen(command, cwd=self.folder, env=self.variables, text=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def finish(self, process: subprocess.Popen[str], code: int) -> tuple[str, str]:
        out, err = process.communicate(timeout=240)
        self.printed += out + err
        self.assertEqual(process.returncode, code, f"{process.args!r}\n{out}{err}")
        return out, err

    def settle(self, words: str, code: int = 0) -> Json:
        return json.loads(self.finish(self.start(f"{words} --json"), code)[0])

    def fails(self, words: str, code: int, *texts: str) -> None:
        said = "".join(self.finish(self.start(words), code))
        for text in texts:
            self.assertIn(text, said)

    def up(self, resources: Json, options: str = "", **sections: Json) -> Json:
        """Gives the stack's outputs."""
        self.write(resources, **sections)
        return self.settle(f"up demo.yaml --yes {options}")["outputs"]

    def plan(self, options: str = "") -> dict[str, Json]:
        return {"/".join(it["path"]): it for it in self.settle(f"plan demo.yaml {options}")["changes"]}

    def effects(self, options: str = "") -> dict[str, str]:
        return {path: it["effect"] for path, it in self.plan(options).items()}

    def resources(self) -> dict[str, Json]:
        return {it["name"]: it for it in self.settle("resources demo")}

    def serve(self, options: str) -> subprocess.Popen[str]:
        """Starts a server, which the commands use from then on."""
        self.variables.pop("SETTLE_SERVER", None)
        server = self.start(f"serve --listen 127.0.0.1:0 --json --log-level error {options}")
        assert server.stdout
        self.variables["SETTLE_SERVER"] = json.loads(server.stdout.readline())["url"]
        return server
