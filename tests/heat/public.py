"""Create, update and delete each template under some folders, on minicloud.

Each template has a new project, which must end empty. This script answers wait conditions and
deployments in place of the guests. The update sends the same template, and must replace nothing.
A template is left out, and counted, if it needs a type that the service lacks or a missing file.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from heatapi import Json, Refused
from scenario.cloud import Cloud, Login, Stack, attempt, new_project
from scenario.expect import Wrong, expect, same, until
from scenario.foreign import PUBLIC_KEY, Bundle, Missing, load

Test = Callable[[Path], list[str]]

WAITERS = "OS::Heat::WaitCondition", "AWS::CloudFormation::WaitCondition"
# Stand-ins, to find out what a template takes for granted.
GIVEN = {name: f"<{name}>" for name in ["public", "network", "subnet", "keypair", "server_group", "group", "volume", "floating_ip"]}


@contextlib.contextmanager
def furnished(cloud: Cloud, wanted: set[str]) -> Iterator[dict[str, str]]:
    """Gives the project these of the things that templates take for granted, and yields the ids."""
    listed = cloud.neutron.call("GET", "/networks?name=public&name=private")["networks"]
    networks = {it["name"]: it for it in listed if it["name"] == "public" or it["project_id"] == cloud.login.project}
    local = {"public": networks["public"]["id"], "network": networks["private"]["id"], "subnet": networks["private"]["subnets"][0]}
    resources = {
        "keypair": ("Nova::KeyPair", {"name": "given", "public_key": PUBLIC_KEY}),
        "server_group": ("Nova::ServerGroup", {"policies": ["soft-affinity"]}),
        "group": ("Neutron::SecurityGroup", {}),
        "volume": ("Cinder::Volume", {"size": 1, "image": "cirros"}),
        "floating_ip": ("Neutron::FloatingIP", {"floating_network": "public"}),
        "router": ("Neutron::Router", {"external_gateway_info": {"network": "public"}}),
        "joint": ("Neutron::RouterInterface", {"router": {"get_resource": "router"}, "subnet": local["subnet"]}),
    }
    declared = {name: {"type": f"OS::{kind}", "properties": given} for name, (kind, given) in resources.items() if name in wanted}
    path = cloud.heat.create("given", template={"heat_template_version": "2021-04-16", "resources": declared})
    try:
        same("the given stack", cloud.heat.settle(path, timeout=300)["stack_status"], "CREATE_COMPLETE")
        listed = cloud.heat.call("GET", path + "/resources")["resources"]
        yield GIVEN | local | {it["resource_name"]: it["physical_resource_id"] for it in listed}
    finally:
        cloud.heat.delete(path)


def play_guests(stack: Stack) -> None:
    """Until the stack rests, tell whatever waits for a guest that all is well."""
    rounds = 0

    def rests() -> bool:
        nonlocal rounds
        rounds += 1
        with contextlib.suppress(Refused):
            resources = stack.get("/resources?nested_depth=5")["resources"]
            busy = [it for it in resources if it["resource_status"].endswith("IN_PROGRESS")]
            waits = any(it["resource_type"] in WAITERS for it in busy)
            handles = [it for it in resources if waits and it["resource_type"].endswith("WaitConditionHandle")]
            for resource in handles + [it for it in busy if re.search("::S[a-z]+Deployment$", it["resource_type"])]:
                with contextlib.suppress(Refused):
                    stack.api.call("POST", Stack.path_of(resource) + "/signal", success(resource["resource_type"], rounds))
        return stack.resting()

    until("the stack to rest", rests)


def success(kind: str, number: int) -> Json:
    if kind.endswith("Deployment"):
        return {"deploy_status_code": 0, "deploy_stdout": "", "deploy_stderr": ""}
    if kind.startswith("AWS"):
        return {"Status": "SUCCESS", "Reason": "done", "UniqueId": str(number), "Data": "done"}
    return {"status": "SUCCESS", "id": str(number), "data": "done"}


def life(path: Path, local: dict[str, str], cloud: Cloud) -> None:
    request = Bundle(path, local).request()
    stack = Stack(cloud, request)
    play_guests(stack)
    errors = [it["output_error"] for it in stack.ends("CREATE_COMPLETE").get("outputs", []) if it.get("output_error")]
    expect(not errors, f"outputs failed: {errors}")
    ids = stack.ids()
    stack.start("PUT", "", request)
    play_guests(stack)
    stack.ends("UPDATE_COMPLETE")
    same("what the update kept", stack.ids(), ids)
    stack.api.call("DELETE", stack.path)
    with contextlib.suppress(Refused):
        play_guests(stack)


def preview(cloud: Cloud, local: dict[str, str], path: Path) -> list[str]:
    try:
        cloud.heat.call("POST", "/stacks/preview", {"stack_name": "preview", **Bundle(path, local).request()})
    except Refused as error:
        return [json.loads(error.body)["error"]["message"]]
    return []


def create(url: str, role: str, path: Path) -> list[str]:
    request = json.dumps(Bundle(path, GIVEN).request())
    wanted = {name for name, stand_in in GIVEN.items() if stand_in in request}
    if "FloatingIP" in request and re.search('<network>|<subnet>|"private', request):
        wanted |= {"router", "joint"}
    with new_project(url, role) as cloud, furnished(cloud, wanted) as local:
        return attempt(cloud, partial(life, path, local))


def run(types: dict[str, set[str]], tests: dict[str, Test], path: Path) -> tuple[str, list[str]]:
    """The verdict on one template, and the reasons for it."""
    try:
        needed = Bundle(path, GIVEN).types
    except Missing as error:
        return "left out", [f"no file {error}"]
    role = next((role for role, known in types.items() if needed <= known), None)
    if role is None:
        return "left out", [", ".join(sorted(needed - types["admin"]))]
    try:
        problems = tests[role](path)
    except (Wrong, Refused, OSError) as error:
        problems = [f"cannot set up its project: {error}"]
    return "failed" if problems else "passed", problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--url", required=True, help="http://127.0.0.1:PORT")
    parser.add_argument("--only", default="", help="a regular expression on paths")
    parser.add_argument("--jobs", type=int, default=3, help="how many templates at a time")
    parser.add_argument("--preview", action="store_true", help="only preview each, which is quick")
    args = parser.parse_args()

    types: dict[str, set[str]] = {}
    tests: dict[str, Test] = {}
    for role, user in ("member", "demo"), ("admin", "admin"):
        cloud = Cloud(args.url, Login.by_name(user, user))
        types[role] = set(cloud.heat.call("GET", "/resource_types")["resource_types"])
        tests[role] = partial(create, args.url, role)
    paths = sorted(path for folder in args.folders for path in folder.rglob("*.y*ml") if re.search(args.only, str(path)))
    paths = [path for path in paths if "heat_template_version" in load(path)]
    counts: Counter[str] = Counter()
    with contextlib.ExitStack() as context:
        if args.preview:
            for role in tests:
                cloud = context.enter_context(new_project(args.url, role))
                local = context.enter_context(furnished(cloud, set(GIVEN) if role == "member" else {"keypair"}))
                tests[role] = partial(preview, cloud, local)
        pool = context.enter_context(ThreadPoolExecutor(args.jobs))
        for path, (verdict, reasons) in zip(paths, pool.map(partial(run, types, tests), paths), strict=True):
            counts[verdict] += 1
            print(f"{verdict:8} {path}", *reasons, sep="\n         ", flush=True)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['left out']} left out")
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
