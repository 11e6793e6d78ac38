"""The resource `openstack_orchestration_stack_v1` of Terraform's OpenStack provider, under OpenTofu."""

from __future__ import annotations

import json
from pathlib import Path

from heatapi import Json
from scenario.cloud import Cloud
from scenario.expect import same

from .common import MASK, ends, holds, run, workplace

RESOURCE = "openstack_orchestration_stack_v1.site"


class Tofu:
    """OpenTofu in a folder. Its only way to a provider is the installed one, so it needs no `init`."""

    def __init__(self, prefix: Path, cloud: Cloud, folder: Path) -> None:
        self.prefix, self.cloud, self.folder = prefix, cloud, folder
        (provider,) = prefix.glob("plugins/**/terraform-provider-openstack_*")
        override = f'"settle.test/local/openstack" = {json.dumps(str(provider.parent))}'
        (folder / ".tofurc").write_text(f"provider_installation {{\n  dev_overrides {{\n    {override}\n  }}\n}}\n")

    def __call__(self, *words: str, code: int = 0) -> str:
        settings = {"CHECKPOINT_DISABLE": "1", "TF_INPUT": "0", "TF_CLI_ARGS": "-no-color"}
        return run(self.cloud, self.folder, [self.prefix / "bin" / "tofu", *words], settings, code)

    def apply(self, code: int = 0, **variables: Json) -> str:
        (self.folder / "terraform.tfvars.json").write_text(json.dumps(variables))
        return self("apply", "-auto-approve", code=code)

    def converges(self, status: str, **variables: Json) -> Json:
        """Applies these variables, after which the plan must be empty, and gives the stack."""
        self.apply(**variables)
        stack = ends(self.cloud, "site", status)
        # This release of the provider does not wait for an update, so it has read the old outputs.
        self("apply", "-auto-approve", "-refresh-only")
        self("plan", "-detailed-exitcode")
        same("the outputs", json.loads(self("output", "-json", "outputs")), stack["outputs"])
        return stack


def lifecycle(prefix: Path, cloud: Cloud) -> None:
    with workplace() as folder:
        tofu = Tofu(prefix, cloud, folder)
        made = tofu.converges("CREATE_COMPLETE")
        same("the hidden parameter", (made["parameters"]["secret"], made["outputs"]["secret"]), (MASK, "chosen-in-tofu"))
        holds(tofu.apply(), "0 added, 0 changed, 0 destroyed")

        stack = tofu.converges("UPDATE_COMPLETE", word="two", tags=["blue", "green"])
        same("the outputs", stack["outputs"], made["outputs"] | {"word": "two"})
        same("the tags", stack["tags"], ["blue", "green"])
        same("the network's name", cloud.networking("network", made["outputs"]["net"])["name"], "two")
        same("the tags", tofu.converges("UPDATE_COMPLETE", tags=[])["tags"], [""])

        tofu("state", "rm", RESOURCE)
        tofu("import", RESOURCE, made["id"])
        same("the outputs after an import", tofu.converges("UPDATE_COMPLETE")["outputs"], made["outputs"])
        holds(tofu("destroy", "-auto-approve"), "1 destroyed")


def failure(prefix: Path, cloud: Cloud) -> None:
    with workplace() as folder:
        tofu = Tofu(prefix, cloud, folder)
        holds(tofu.apply(code=1, fail="perhaps"), "StackValidationFailed", "perhaps")
        holds(tofu.apply(code=1, fail="True"), "The stack is in error status")
        # The provider keeps no id of a stack whose create has failed.
        tofu("import", RESOURCE, ends(cloud, "site", "CREATE_FAILED")["id"])
        stack = tofu.converges("UPDATE_COMPLETE")

        cloud.heat.delete(f"/stacks/site/{stack['id']}")
        tofu("destroy", "-auto-approve")
