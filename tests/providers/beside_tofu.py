"""Takes Settle and OpenTofu through the same changes, and compares their plans for each.

Each has objects of its own: `@` in a text becomes `settle` for one and `tofu` for the other.
"""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from sandbox import Json, Sandbox

SIDES = "settle", "tofu"


def address(resources: Json, name: str) -> str:
    return ".".join([*resources[name]["type"].lower().split("::")[1:], name])


def translate(resources: Json) -> Json:
    """The same resources as a configuration for OpenTofu."""

    def value(given: Json) -> Json:
        match given:
            case {"get_attr": [name, attribute]}:
                return f"${{{address(resources, name)}.{attribute}}}"
            case {"get_resource": name}:
                return f"${{{address(resources, name)}.id}}"
            case dict():
                return {key: value(item) for key, item in given.items() if key != "provider"}
            case list():
                return [value(item) for item in given]
        return given

    config: Json = {}
    for name, definition in resources.items():
        *section, kind = definition["type"].lower().split("::")[1:]
        own, properties = config.setdefault(section[0] if section else "resource", {}), value(definition["properties"])
        if section == ["provider"]:
            own[kind] = properties
        else:
            own.setdefault(kind, {})[name] = properties
        if "import_id" in definition:
            config.setdefault("import", []).append({"to": address(resources, name), "id": definition["import_id"]})
    return config


class BesideTofu(Sandbox):
    def setUp(self) -> None:
        super().setUp()
        self.theirs = self.folder / "tofu"
        self.theirs.mkdir()
        self.current: Json = {}
        #: What `@id` stands for on each side.
        self.ids = dict.fromkeys(SIDES, "")

    def for_side(self, value: Json, side: str) -> Json:
        return json.loads(json.dumps(value).replace("@id", self.ids[side]).replace("@", side))

    def tofu(self, *words: str) -> str:
        variables = self.variables | {"TF_CLI_CONFIG_FILE": str(self.theirs / "rc"), "TF_DISABLE_PLUGIN_TLS": "1", "TMPDIR": str(self.theirs), "CHECKPOINT_DISABLE": "1"}
        ran = subprocess.run([os.environ["TOFU"], *words], cwd=self.theirs, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        self.assertEqual(ran.returncode, 0, ran.stdout + ran.stderr)
        return ran.stdout

    def their_plan(self, resources: Json) -> dict[str, Json]:
        # An override needs no `tofu init`, which would look for a registry.
        names = [it.name.split("-")[2].split("_")[0] for it in self.providers.iterdir()]
        overrides = "".join(f'"hashicorp/{name}" = "{self.providers}"\n' for name in names)
        Path(self.theirs, "rc").write_text(f"provider_installation {{\ndev_overrides {{\n{overrides}}}\n}}\n")
        Path(self.theirs, "main.tf.json").write_text(json.dumps(translate(self.for_side(resources, "tofu"))))
        self.tofu("plan", "-out", "plan")
        found = {}
        for it in json.loads(self.tofu("show", "-json", "plan")).get("resource_changes", []):
            actions, forcing = it["change"]["actions"], sorted({path[0] for path in it["change"].get("replace_paths", [])})
            if it["mode"] == "managed" and actions != ["no-op"]:
                found[it["name"]] = ("replace", forcing) if len(actions) == 2 else (actions[0], [])
        return found

    def our_plan(self, options: str) -> dict[str, Json]:
        found = {}
        for name, it in self.plan(options).items():
            forcing = sorted(one["name"] for one in it["differences"] if one["forces_replacement"])
            is_only_imported = it["import_id"] and not it["differences"] and not it["remarks"]
            if it["type"].count("::") == 1 and not is_only_imported:
                found[name] = ("create" if it["reason"] == "it is gone from the cloud" else it["effect"], forcing)
        return found

    def change(self, resources: Json, options: str = "", **expected: str) -> None:
        """Both must plan these effects, and after they have carried them out, none."""
        self.current = resources
        self.write(self.for_side(resources, "settle"))
        theirs = self.their_plan(resources)
        self.assertEqual({name: effect for name, (effect, _) in theirs.items()}, expected)
        # OpenTofu also names what the provider computes anew.
        given = {name: (effect, [it for it in forcing if it in resources[name]["properties"]]) for name, (effect, forcing) in theirs.items()}
        self.assertEqual(self.our_plan(options), given)
        self.tofu("apply", "plan")
        self.settle(f"up demo.yaml --yes {options}")
        self.assertEqual((self.our_plan("--repair"), self.their_plan(resources)), ({}, {}))
        self.assertEqual(self.effects(), {})
        self.settle("drift demo")

    def edit(self, name: str, properties: Json, /, **expected: str) -> None:
        edited = self.current[name] | {"properties": self.current[name]["properties"] | properties}
        self.change(self.current | {name: edited}, **expected)

    def drift(self, by_hand: Callable[[str], object], /, **expected: str) -> None:
        for side in SIDES:
            by_hand(side)
        self.fails("drift demo", 1, next(iter(expected)))
        self.change(self.current, "--repair", **expected)

    def delete(self, **expected: str) -> None:
        """Takes these out of the template, and then deletes the stack."""
        self.change({name: it for name, it in self.current.items() if name not in expected}, **expected)
        self.settle("down demo --yes")
        self.tofu("destroy", "-auto-approve")
