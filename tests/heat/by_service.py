"""Create one template for each service under Heat and under Settle, and compare what they have made.

It compares each resource's attributes, and what the cloud shows at each path of the output `objects`,
where {NAME} is a resource's id. Ids, times, made-up names and markers are left out. The check fails
on any difference but those in service/differences.txt.
"""

from __future__ import annotations

import argparse
import contextlib
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from heatapi import Api, Json
from scenario.cloud import Cloud, Stack, attempt, new_project

FOLDER = Path(__file__).with_name("service")
UUID = r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"
HEADERS = {
    "X-OpenStack-Ironic-API-Version": "1.53",
    "X-OpenStack-Manila-API-Version": "2.50",
    "Client-ID": "7e570000-0000-4000-8000-000000000000",
}
GIVEN = {
    "ironic": ("baremetal", "/v1/nodes", {"name": "compared", "driver": "fake-hardware"}),
    "blazar-lease": ("reservation", "/os-hosts", {"name": "minicloud"}),
}
# What no two runs have alike, and what stands for it.
BY_CHANCE = [
    (rf"settle-{UUID}[-\w]*", ""),
    (r"scenario[0-9a-f]{8}(-\w+-\w{12})?", "<name>"),
    (r"scenario-[0-9a-f]{12}", "<project>"),
    (UUID, "<id>"),
    (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.\d]*(Z|\+00:?00)?", "<time>"),
    (r"fa:16:3e(:[0-9a-f]{2}){3}", "<mac>"),
    (r"203\.0\.113\.\d+", "<address>"),
]


def leaves(path: str, value: Json) -> Iterator[tuple[str, Json]]:
    """Each value within, by its path. Empty ones are all alike."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(f"{path}.{key}", item)
    elif isinstance(value, list):
        for place, item in enumerate(value):
            yield from leaves(f"{path}.{place}", item)
    elif value not in (None, ""):
        yield path, value


@contextlib.contextmanager
def given(cloud: Cloud, template: str) -> Iterator[None]:
    """Gives the cloud what a template takes for granted."""
    if template not in GIVEN:
        yield
        return
    service, path, body = GIVEN[template]
    api = Api(cloud.login.endpoint(service), cloud.login.headers | HEADERS)
    made = api.call("POST", path, body)
    try:
        yield
    finally:
        api.call("DELETE", f"{path}/{made['host']['id'] if 'host' in made else made['uuid']}")


def facts(url: str, template: Path) -> tuple[dict[str, Json], list[str]]:
    """What a service says of the template's resources, and what went wrong on the way."""
    found: dict[str, Json] = {}

    def look(cloud: Cloud) -> None:
        stack = Stack(cloud, {"template": template.read_text(encoding="utf-8")})
        stack.ends("CREATE_COMPLETE")
        ids = stack.ids()
        known = sorted(((it, name) for name, it in ids.items() if re.search(UUID, it)), key=lambda it: (-len(it[0]), it[1]))

        def plain(text: str) -> str:
            for physical_id, name in known:
                text = text.replace(physical_id, f"<{name}>")
            for pattern, word in BY_CHANCE:
                text = re.sub(pattern, word, text)
            return text

        shown: dict[str, Json] = {}
        for resource in stack.get("/resources")["resources"]:
            name, declared = resource["resource_name"], cloud.heat.call("GET", f"/resource_types/{resource['resource_type']}")["attributes"]
            asked = sorted(declared.keys() - {"show"})
            if not asked:
                continue
            values = stack.get(f"/resources/{name}?" + "&".join(f"with_attr={it}" for it in asked))["resource"]["attributes"]
            shown[name] = {key: values.get(key) for key in asked}
        for line in stack.outputs()["objects"]:
            service, path = line.split()
            shown[path] = Api(cloud.login.endpoint(service), cloud.login.headers | HEADERS).call("GET", "/" + path.format(**ids))
        for name, whole in shown.items():
            for path, value in leaves(name, whole):
                if (value := plain(value) if isinstance(value, str) else value) != "":
                    found[plain(path)] = value

    with new_project(url, "admin") as cloud, given(cloud, template.stem):
        return found, attempt(cloud, look)


def compare(heat: str, settle: str, listed: list[str], template: Path) -> bool:
    (theirs, their_faults), (ours, our_faults) = facts(heat, template), facts(settle, template)
    # Heat shows an administrator the stacks of the other templates too.
    problems = [f"Heat: {it}" for it in their_faults if not it.startswith("left over")] + [f"Settle: {it}" for it in our_faults]
    paths = sorted(theirs.keys() | ours.keys())
    differing = [path for path in paths if theirs.get(path) != ours.get(path)]
    unlisted = [path for path in differing if not any(re.fullmatch(it, f"{template.stem} {path}") for it in listed)]
    problems = problems or [f"{path}: Heat {theirs.get(path)!r:.200}, Settle {ours.get(path)!r:.200}" for path in unlisted]
    counts = f"{len(paths) - len(differing)} values alike, {len(differing) - len(unlisted)} different as listed"
    print("\n     ".join([f"{'FAIL' if problems else 'ok  '} {template.stem}: {counts}", *problems]), flush=True)
    return not problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--url", required=True, help="Settle's, as http://127.0.0.1:PORT")
    parser.add_argument("--heat", required=True, help="Heat's")
    parser.add_argument("--only", default="", help="a regular expression on the templates' names")
    args = parser.parse_args()
    lines = (FOLDER / "differences.txt").read_text(encoding="utf-8").splitlines()
    listed = [line for line in lines if line and not line.startswith("#")]

    templates = [it for it in sorted(FOLDER.glob("*.yaml")) if re.search(args.only, it.stem)]
    # Blazar enrols the only host, which must have no servers then.
    alone = [it for it in templates if it.stem.startswith("blazar")]
    check = partial(compare, args.heat, args.url, listed)
    with ThreadPoolExecutor(3) as pool:
        passed = sum(pool.map(check, [it for it in templates if it not in alone]))
    failed = len(templates) - passed - sum(map(check, alone))
    print(f"{len(templates) - failed} passed, {failed} failed")
    return 1 if failed or not templates else 0


if __name__ == "__main__":
    sys.exit(main())
