"""Drive the service with the stock `openstack` command and openstacksdk, and check what they print.

The usual OS_* variables say where it is. Scenarios run side by side, since `--wait` mostly sleeps.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import re
import sys
import time
import traceback
import uuid
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import openstack
from heatapi import Json
from stock import says, shows

Scenario = Callable[[str], None]
SCENARIOS: dict[str, Scenario] = {}
SHORT: set[str] = set()
KEYSTONE = "OS_AUTH_URL" in os.environ


def scenario(short: bool = False) -> Callable[[Scenario], Scenario]:
    """Register a function, which is given an unused name for its stack."""

    def register(function: Scenario) -> Scenario:
        SCENARIOS[function.__name__] = function
        if short:
            SHORT.add(function.__name__)
        return function

    return register


def equal(have: Json, want: Json) -> None:
    assert have == want, f"{have!r} is not {want!r}"


def holds(text: str, *parts: str) -> None:
    for part in parts:
        assert part in text, f"{part!r} is not in:\n{text}"


def column(rows: Iterable[Json], name: str) -> list[Json]:
    return [row[name] for row in rows]


def outputs(stack: Json) -> Json:
    return {output["output_key"]: output["output_value"] for output in stack["outputs"]}


def until(line: str, field: str, value: str) -> None:
    deadline = time.monotonic() + 120
    while (seen := shows(line)[field]) != value:
        assert time.monotonic() < deadline, f"{field} is still {seen}, not {value}"
        time.sleep(0.2)


def delete(name: str) -> None:
    says(f"stack delete --yes --wait {name}")


@scenario(short=True)
def a_stack_is_created_updated_and_deleted(name: str) -> None:
    text = says(f"stack create --wait -t site.yaml -e blue.yaml --parameter secret=hunter2 --timeout 7 {name}")
    holds(text, f"[{name}]: CREATE_IN_PROGRESS", f"[{name}.front]: CREATE_COMPLETE", f"[{name}]: CREATE_COMPLETE")
    stack = shows(f"stack show {name}")
    equal(outputs(stack), {"word": "one", "colour": "blue", "motd": "Grüße\n"})
    equal((stack["parameters"]["secret"], stack["timeout_mins"]), ("******", 7))

    holds(says(f"stack update --wait --existing --parameter word=two {name}"), f"[{name}]: UPDATE_COMPLETE")
    equal(outputs(shows(f"stack show {stack['id']}")), {"word": "two", "colour": "blue", "motd": "Grüße\n"})

    delete(name)
    holds(says(f"stack show {name}", code=1), "not found")
    equal(shows(f"stack show {stack['id']}")["stack_status"], "DELETE_COMPLETE")


@scenario(short=True)
def a_nested_failure_is_listed(name: str) -> None:
    holds(says(f"stack create --wait -t site.yaml -e failing.yaml {name}", code=1), f"Stack {name} CREATE_FAILED")
    holds(says(f"stack failures list {name}"), f"{name}.back.leaf:", "OS::Heat::TestResource", "status: CREATE_FAILED")
    delete(name)


@scenario(short=True)
def the_sdk_creates_updates_and_deletes(name: str) -> None:
    with openstack.connect(load_yaml_config=False) as cloud:
        stack = cloud.create_stack(name, template_file="site.yaml", environment_files=["blue.yaml"], wait=True)
        equal((stack["status"], outputs(stack)["colour"]), ("CREATE_COMPLETE", "blue"))
        stack = cloud.update_stack(name, template_file="site.yaml", wait=True, word="two")
        equal((stack["status"], outputs(stack)["word"], outputs(stack)["colour"]), ("UPDATE_COMPLETE", "two", "red"))
        equal(sorted(resource.name for resource in cloud.orchestration.resources(stack)), ["back", "front", "key"])
        equal(cloud.delete_stack(name, wait=True), True)
        equal(cloud.get_stack(name), None)


@scenario(short=True)
def resources_and_events_are_shown(name: str) -> None:
    says(f"stack create --wait -t site.yaml {name}")
    rows = shows(f"stack resource list --nested-depth 2 {name}")
    equal(sorted(column(rows, "resource_name")), ["back", "front", "key", "leaf"])
    equal(set(column(rows, "resource_status")), {"CREATE_COMPLETE"})
    equal(column(shows(f"stack resource list --filter type=OS::Heat::RandomString {name}"), "resource_name"), ["key"])
    front = shows(f"stack resource show {name} front")
    equal((front["attributes"], front["required_by"]), ({"output": "one"}, ["key"]))
    equal(shows(f"stack resource metadata {name} front"), {})

    events = shows(f"stack event list --resource front {name}")
    equal(column(events, "resource_status"), ["CREATE_IN_PROGRESS", "CREATE_COMPLETE"])
    event = shows(f"stack event show {name} front {events[1]['id']}")
    equal((event["resource_status"], event["resource_type"]), ("CREATE_COMPLETE", "OS::Heat::TestResource"))
    holds(says(f"stack event list --nested-depth 2 {name}"), f"[{name}.back.leaf]: CREATE_COMPLETE")
    delete(name)


@scenario()
def the_definition_and_outputs_are_shown(name: str) -> None:
    says(f"stack create --wait -t site.yaml -e blue.yaml {name}")
    equal(shows(f"stack template show {name}")["resources"]["front"]["properties"], {"value": {"get_param": "word"}})
    equal(shows(f"stack environment show {name}")["parameters"], {"colour": "blue"})
    equal(shows(f"stack file list {name}")["files"][Path("motd.txt").resolve().as_uri()], "Grüße\n")
    equal(sorted(column(shows(f"stack output list {name}"), "output_key")), ["colour", "motd", "word"])
    word = {"output_key": "word", "output_value": "one", "description": "What it says"}
    equal(shows(f"stack output show {name} word"), word)
    equal(sorted(shows(f"stack output show --all {name}")), ["colour", "motd", "word"])
    holds(says(f"stack output show {name} odd", code=1), "odd", "not found")
    holds(says(f"stack create -t site.yaml {name}", code=1), name, "already exists")
    delete(name)


@scenario()
def an_update_replaces_the_definition_unless_it_is_partial(name: str) -> None:
    says(f"stack create --wait -t site.yaml --parameter word=two --parameter colour=green --tags a {name}")
    says(f"stack update --wait --existing --clear-parameter colour {name}")
    stack = shows(f"stack show {name}")
    equal((outputs(stack)["word"], outputs(stack)["colour"], stack["tags"]), ("two", "red", ["a"]))
    says(f"stack update --wait -t site.yaml --tags b {name}")
    stack = shows(f"stack show {name}")
    equal((outputs(stack)["word"], stack["tags"]), ("one", ["b"]))
    delete(name)


@scenario()
def a_dry_run_changes_nothing(name: str) -> None:
    holds(says(f"stack create --dry-run -t site.yaml {name}"), name, "OS::Heat::RandomString")
    holds(says(f"stack show {name}", code=1), "not found")
    says(f"stack create --wait -t site.yaml {name}")
    for how in ("-t site.yaml", "--existing"):
        changes = shows(f"stack update --dry-run {how} --parameter word=two {name}")
        effects = {resource["resource_name"]: effect for effect, found in changes.items() for resource in found}
        equal((effects["front"], effects["key"]), ("updated", "unchanged"))
    stack = shows(f"stack show {name}")
    equal((stack["stack_status"], outputs(stack)["word"]), ("CREATE_COMPLETE", "one"))
    delete(name)


@scenario()
def an_unhealthy_resource_is_replaced(name: str) -> None:
    says(f"stack create --wait -t site.yaml {name}")
    says(f"stack resource mark unhealthy {name} front")
    says(f"stack resource mark unhealthy --reset {name} front")
    equal(shows(f"stack resource show {name} front")["resource_status"], "CHECK_COMPLETE")
    says(f"stack resource mark unhealthy {name} key Leaked")
    before = shows(f"stack resource show {name} key")
    equal((before["resource_status"], before["resource_status_reason"]), ("CHECK_FAILED", "Leaked"))
    says(f"stack update --wait --existing {name}")
    after = shows(f"stack resource show {name} key")
    equal(after["resource_status"], "CREATE_COMPLETE")
    assert after["attributes"]["value"] != before["attributes"]["value"], "the key was kept"
    delete(name)


@scenario()
def stacks_are_filtered_sorted_and_paged(name: str) -> None:
    tags = {"a": f"{name},{name}x", "b": f"{name},{name}y", "c": name}
    ids = {key: shows(f"stack create -t part.yaml --tags {tag} {name}-{key}")["id"] for key, tag in tags.items()}

    def listed(options: str) -> str:
        names = column(shows(f"stack list {options}"), "Stack Name")
        return "".join(found[-1] for found in names if found.startswith(name))

    equal(listed(f"--tags {name} --sort stack_name:desc"), "cba")
    equal(listed(f"--tags {name},{name}x"), "a")
    equal(listed(f"--tags {name}x,{name}y --tag-mode any --sort stack_name"), "ab")
    equal(listed(f"--tags {name},{name}x --tag-mode not --sort stack_name"), "bc")
    equal(listed(f"--tags {name}x,{name}y --tag-mode not-any"), "c")
    equal(listed(f"--property name={name}-b"), "b")
    equal(listed(f"--tags {name} --limit 1 --marker {ids['c']}"), "b")
    delete(" ".join(ids.values()))
    equal(listed(f"--tags {name}"), "")
    equal(listed(f"--deleted --property name={name}-a"), "a")


@scenario()
def a_cancelled_update_is_rolled_back(name: str) -> None:
    says(f"stack create --wait -t part.yaml {name}")
    says(f"stack update --existing --parameter wait=40 {name}")
    until(f"stack resource show {name} leaf", "resource_status", "UPDATE_IN_PROGRESS")
    says(f"stack cancel {name}")
    until(f"stack show {name}", "stack_status", "ROLLBACK_COMPLETE")
    equal(shows(f"stack show {name}")["parameters"]["wait"], "0")
    delete(name)


@scenario()
def a_cancelled_create_fails(name: str) -> None:
    equal(shows(f"stack create -t part.yaml --parameter wait=40 {name}")["stack_status"], "CREATE_IN_PROGRESS")
    says(f"stack cancel --no-rollback {name}")
    until(f"stack show {name}", "stack_status", "CREATE_FAILED")
    delete(name)


@scenario()
def a_wait_ends_when_a_create_is_rolled_back(name: str) -> None:
    text = says(f"stack create --wait --enable-rollback -t part.yaml --parameter fail=true {name}", code=1)
    holds(text, f"Stack {name} CREATE_FAILED")
    until(f"stack show {name}", "stack_status", "ROLLBACK_COMPLETE")
    delete(name)


@scenario(short=True)
def templates_are_validated(name: str) -> None:
    found = shows("orchestration template validate --show-nested -t site.yaml -e blue.yaml")
    equal(found["Description"], "A site to try the clients on.")
    equal((found["Parameters"]["word"]["Default"], found["Parameters"]["secret"]["NoEcho"]), ("one", "true"))
    equal(sorted(found["NestedParameters"]["back"]["Parameters"]), ["fail", "wait"])
    holds(says("orchestration template validate -t unknown-type.yaml", code=1), "No::Such::Type")
    holds(says(f"stack create -t site.yaml --parameter odd=1 {name}", code=1), "odd")


@scenario()
def the_service_describes_itself(_: str) -> None:
    types = shows("orchestration resource type list --long --filter name=OS::Heat::Random")
    equal([(row["Resource Type"], bool(row["Description"])) for row in types], [("OS::Heat::RandomString", True)])
    schema = shows("orchestration resource type show OS::Heat::RandomString")
    equal((schema["properties"]["length"]["type"], "value" in schema["attributes"]), ("integer", True))
    template = shows("orchestration resource type show --template-type hot OS::Heat::RandomString")
    equal(template["resources"]["RandomString"]["type"], "OS::Heat::RandomString")
    versions = {row["Version"]: row["Aliases"] for row in shows("orchestration template version list")}
    equal(versions["heat_template_version.2021-04-16"], ["heat_template_version.wallaby"])
    functions = shows("orchestration template function list --with_conditions heat_template_version.2021-04-16")
    equal({"get_attr", "equals"} - set(column(functions, "Functions")), set())
    holds(says("orchestration build info"), "api", "engine", "revision")
    # With Keystone this is for administrators, and the run's user is a member.
    if KEYSTONE:
        holds(says("orchestration service list", code=1), "admin")
    admin = "--os-username admin --os-project-name admin" if KEYSTONE else ""
    holds(" ".join(column(shows(f"{admin} orchestration service list"), "Status")), "up")


def attempt(title: str) -> tuple[str, str]:
    try:
        SCENARIOS[title]("cli" + uuid.uuid4().hex[:10])
    except Exception:  # noqa: BLE001 - whatever a client raises fails its scenario alone
        return title, traceback.format_exc()
    return title, ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--short", action="store_true", help="only the main scenarios")
    parser.add_argument("--only", default="", metavar="REGEX", help="only the scenarios that match")
    parser.add_argument("--jobs", type=int, default=5)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    os.chdir(Path(__file__).with_name("templates"))

    titles = [title for title in SCENARIOS if re.search(args.only, title) and (title in SHORT or not args.short)]
    failed = 0
    with multiprocessing.get_context("fork").Pool(args.jobs) as pool:
        for title, fault in pool.imap_unordered(attempt, titles):
            print(f"FAILED {title}\n{fault}" if fault else f"ok {title}", flush=True)
            failed += bool(fault)
    print(f"{len(titles) - failed} passed, {failed} failed")
    return 1 if failed or not titles else 0


if __name__ == "__main__":
    sys.exit(main())
