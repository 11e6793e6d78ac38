"""Templates that were written for other clouds, fitted to minicloud.

Only names change: those of images, flavors, networks, keys and the like, as parameters and as
properties. A parameter that has no default gets a value that its name and type suggest.
"""

from __future__ import annotations

import json
import re
from pathlib import Path

import yaml
from heatapi import Json

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"

# What a parameter or a property stands for, by its name. The first match counts.
KINDS = {
    "image": r"(^|_)image(_?id|_name)?$|^image_",
    "flavor": r"flavor(_name|_id)?$|^flavor_(?!update)|instance_type",
    "keypair": r"^(ssh_)?(key|key_?name|pubkey_name)$",
    "public": r"^(dedicated_)?(public|external|floating)_net(work)?(_id)?$",
    "region": r"^region_name$",
    "zone": r"^availability_zone$",
    "volume_type": r"^volume_type$",
}
CONSTRAINTS = {"glance.image": "image", "nova.flavor": "flavor", "nova.keypair": "keypair"}
# More of them, for parameters that have no default.
REQUIRED = {
    "subnet": r"sub_?net(work)?(_id)?$",
    "network": r"(^|_)net(work)?(_id)?$",
    "group": r"sec(urity)?_?group(_id)?$",
    "server_group": r"affinity_group",
    "volume": r"^volume_id$",
    "floating_ip": r"floating_ip$",
    "public_key": r"ssh_key$",
    "cidr": r"cidr$|whitelist$",
    "gateway": r"gateway$",
    "first": r"pool_start$|_ip(_address)?$",
    "last": r"pool_end$",
    "password": r"pass",
    "size": r"size",
}
CONSTANTS = {
    "image": "cirros",
    "flavor": "m1.tiny",
    "region": "RegionOne",
    "zone": "nova",
    "volume_type": "__DEFAULT__",
    "public_key": PUBLIC_KEY,
    "cidr": "10.7.0.0/24",
    "gateway": "10.7.0.1",
    "first": "10.7.0.10",
    "last": "10.7.0.99",
    "password": "Passw0rd",
    "size": "1",
}
LISTS = {"keys$": [PUBLIC_KEY], "^lengths$": ["8", "9"]}
BY_TYPE: dict[str, Json] = {"number": 1, "boolean": False, "json": {}, "comma_delimited_list": []}


class Missing(Exception):
    """The template needs a file that did not come with it."""


class Loader(yaml.SafeLoader):
    """Reads dates as text, as Heat does."""


Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: loader.construct_scalar(node))


def load(path: Path) -> Json:
    """The map in a file, or an empty one."""
    try:
        document = yaml.load(path.read_bytes(), Loader)
    except yaml.YAMLError:
        return {}
    return document if isinstance(document, dict) else {}


def kind_of(name: object, patterns: dict[str, str]) -> str | None:
    return next((kind for kind, pattern in patterns.items() if re.search(pattern, str(name), re.IGNORECASE)), None)


class Bundle:
    """A template with its files, and the registries of the environments beside it. It fetches nothing."""

    def __init__(self, path: Path, local: dict[str, str]) -> None:
        self.local = CONSTANTS | local
        self.files: dict[str, str] = {}
        self.types: set[str] = set()
        self.registry: dict[str, str] = {}
        for neighbour in sorted(path.parent.glob("*.y*ml")):
            for name, target in (load(neighbour).get("resource_registry") or {}).items():
                if isinstance(target, str) and (path.parent / target).is_file():
                    self.registry[name] = str(path.parent / target)
        self.used: dict[str, str] = {}
        self.template = self.read(path)
        declared = self.template.get("parameters") or {}
        self.parameters = {name: self.guess(name, it) for name, it in declared.items() if it.get("default") is None}

    def request(self) -> Json:
        environment = {"resource_registry": self.used}
        return {"template": self.template, "files": self.files, "environment": environment, "parameters": self.parameters}

    def guess(self, name: str, declared: Json) -> Json:
        if declared.get("type") in BY_TYPE:
            return LISTS.get(kind_of(name, {key: key for key in LISTS}) or "", BY_TYPE[declared["type"]])
        allowed = [it["allowed_values"][0] for it in declared.get("constraints") or [] if "allowed_values" in it]
        return allowed[0] if allowed else self.local.get(kind_of(name, REQUIRED) or "", "example")

    def read(self, path: Path) -> Json:
        template = load(path)
        for name, declared in (template.get("parameters") or {}).items():
            customs = [it for it in declared.get("constraints") or [] if "custom_constraint" in it]
            kinds = [CONSTRAINTS.get(it["custom_constraint"]) for it in customs] + [kind_of(name, KINDS)]
            if (kind := next(filter(None, kinds), None)) and declared.get("type") == "string":
                declared.update(default=self.local[kind], constraints=customs)
        for resource in (template.get("resources") or {}).values():
            self.fit(resource, path.parent)
        return template

    def fit(self, node: Json, folder: Path, parent: str = "") -> None:
        for item in node if isinstance(node, list) else []:
            self.fit(item, folder, parent)
        for key, value in node.items() if isinstance(node, dict) else []:
            kind = "public" if (parent, key) == ("external_gateway_info", "network") else kind_of(key, KINDS)
            if not isinstance(value, str):
                self.fit(value, folder, key)
            elif key == "get_file":
                file = folder / value
                node[key] = self.add(file, is_template=file.is_file() and "heat_template_version" in load(file))
            elif key == "type" and value in self.registry:
                self.used[value] = self.add(Path(self.registry[value]), is_template=True)
            elif key == "type" and value.endswith((".yaml", ".template")):
                node[key] = self.add(folder / value, is_template=True)
            elif key == "type" and "::" in value:
                self.types.add(value)
            elif kind and value and key != "key":
                node[key] = self.local[kind]

    def add(self, path: Path, is_template: bool) -> str:
        if not path.is_file():
            raise Missing(path.name)
        key = path.resolve().as_uri()
        if key not in self.files:
            self.files[key] = ""
            self.files[key] = json.dumps(self.read(path)) if is_template else path.read_text(errors="replace")
        return key
