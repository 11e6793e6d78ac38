"""Checks `settle schema` with a stock validator: it accepts what `validate` does, and catches misspellings."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import yaml
from heatapi import Json

ROOT = Path(__file__).parents[2]
SERVER = "heat_template_version: wallaby\nresources: {vm: {type: OS::Nova::Server, properties: {%s}}}"
MISTAKES = [
    SERVER % "flavour: small",
    SERVER % "networks: [{netwrok: private}]",
    SERVER % "flavor: {get_parm: size}",
    SERVER % "networks: private",
    "heat_template_version: wallaby\nresources: {vm: {type: OS::Heat::None, depend_on: a}}",
    "heat_template_version: wallaby\nresource: {}",
]


class Loader(yaml.SafeLoader):
    """As in an editor, a date is text, and so is every key."""

    def construct_mapping(self, node: Json, deep: bool = False) -> Json:
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


Loader.add_constructor("tag:yaml.org,2002:timestamp", Loader.construct_scalar)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[ROOT / "examples", ROOT / "tests/heat"], help="of templates")
    parser.add_argument("--settle", required=True, help="the binary")
    args = parser.parse_args()
    schema = json.loads(subprocess.run([args.settle, "schema"], check=True, capture_output=True).stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    faults = [f"accepted: {text}" for text in MISTAKES if validator.is_valid(yaml.load(text, Loader))]
    paths = [path for folder in args.folders for path in sorted(folder.rglob("*")) if path.suffix in (".yaml", ".yml", ".template")]
    valid = [path for path in paths if not subprocess.run([args.settle, "validate", path], check=False, capture_output=True).returncode]
    for path in valid:
        faults += [f"{path}: {it.json_path}: {it.message:.200}" for it in validator.iter_errors(yaml.load(path.read_bytes(), Loader))]
    print(*faults, f"{len(valid)} valid templates, {len(faults)} faults", sep="\n")
    return 1 if faults or not valid else 0


if __name__ == "__main__":
    sys.exit(main())
