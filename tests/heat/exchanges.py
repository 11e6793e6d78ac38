"""The requests that both services get, by topic. A topic makes the stacks that it needs."""

from __future__ import annotations

import json
import time
from collections.abc import Callable

from conversation import Conversation
from heatapi import Json

EMPTY: Json = {"heat_template_version": "2021-04-16"}
NO_ID = "00000000-0000-4000-8000-000000000000"
CHILD: Json = EMPTY | {
    "parameters": {"word": {"type": "string", "default": "child"}},
    "resources": {"leaf": {"type": "OS::Heat::TestResource", "properties": {"value": {"get_param": "word"}}}},
    "outputs": {"word": {"value": {"get_attr": ["leaf", "output"]}}},
}
TEMPLATE: Json = EMPTY | {
    "description": "A little of everything.",
    "parameter_groups": [{"label": "Main", "parameters": ["word", "size"]}],
    "parameters": {
        "word": {"type": "string", "default": "one", "label": "Word", "constraints": [{"length": {"min": 1, "max": 9}}]},
        "size": {"type": "number", "default": 2, "constraints": [{"range": {"min": 1}, "description": "Not zero."}]},
        "flag": {"type": "boolean", "default": True, "immutable": True},
        "items": {"type": "comma_delimited_list", "default": "a,b"},
        "data": {"type": "json", "default": {"k": [1, None]}},
        "colour": {"type": "string", "default": "red", "constraints": [{"allowed_values": ["red", "blue"]}]},
        "secret": {"type": "string", "hidden": True, "description": "Not for show."},
    },
    "resources": {
        "first": {"type": "OS::Heat::TestResource", "properties": {"value": {"get_param": "word"}}},
        "second": {"type": "OS::Heat::RandomString", "depends_on": "first"},
        "child": {"type": "My::Child"},
    },
    "outputs": {
        "word": {"description": "The word.", "value": {"get_attr": ["first", "output"]}},
        "plain": {"value": {"get_param": "items"}},
    },
}
FULL: Json = {
    "template": TEMPLATE,
    "environment": {"resource_registry": {"My::Child": "file:///t/child.yaml"}, "parameter_defaults": {"size": 3}},
    "files": {"file:///t/child.yaml": json.dumps(CHILD)},
    "parameters": {"secret": "hunter2"},
}
TOPICS: list[Callable[[Conversation], None]] = []


def topic(function: Callable[[Conversation], None]) -> Callable[[Conversation], None]:
    TOPICS.append(function)
    return function


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("a change did not show within a minute")
        time.sleep(0.1)


def holding(**resources: Json) -> Json:
    return EMPTY | {"resources": resources}


def thing(**properties: Json) -> Json:
    return {"type": "OS::Heat::TestResource", "properties": properties}


def pick(key: str, *fields: str) -> Callable[[Json], Json]:
    return lambda body: [[item[field] for field in fields] for item in body[key]]


def changes(body: Json) -> Json:
    return {kind: sorted(r["resource_name"] for r in found) for kind, found in body["resource_changes"].items()}


@topic
def service(c: Conversation) -> None:
    c.ask("root", "GET", "//")
    c.ask("versions", "GET", "//versions")
    c.ask("build info", "GET", "/build_info")
    c.ask("services", "GET", "/services", keep=lambda service: service["status"] == "up")
    c.ask("no such route", "GET", "/nothing")
    c.ask("wrong method", "DELETE", "/stacks")
    c.ask("types", "GET", "/resource_types")
    c.ask("types by name", "GET", "/resource_types?name=OS::Heat::Random", exact=lambda body: body)
    c.ask("types described", "GET", "/resource_types?name=OS::Heat::Random&with_description=true")
    c.ask("types by bad status", "GET", "/resource_types?support_status=ODD")
    for kind in ("Value", "RandomString"):
        c.ask(f"type {kind}", "GET", f"/resource_types/OS::Heat::{kind}")
    c.ask("type described", "GET", "/resource_types/OS%3A%3AHeat%3A%3AValue?with_description=true")
    c.ask("no such type", "GET", "/resource_types/No::Such")
    for form in ("hot", "cfn", "odd"):
        c.ask(f"type as {form}", "GET", f"/resource_types/OS::Heat::RandomString/template?template_type={form}")
    c.ask("no such type as template", "GET", "/resource_types/No::Such/template")
    c.ask(
        "template versions",
        "GET",
        "/template_versions",
        exact=lambda body: sorted([v["version"], v["aliases"]] for v in body["template_versions"] if v["type"] == "hot"),
    )
    functions = "/template_versions/heat_template_version.{}/functions"
    c.ask("functions", "GET", functions.format("2021-04-16"))
    c.ask("functions with conditions", "GET", functions.format("pike") + "?with_condition_func=true")
    c.ask("functions of no version", "GET", functions.format("1999-01-01"))
    c.ask("software configs", "GET", "/software_configs?limit=1")


@topic
def validation(c: Conversation) -> None:
    c.ask("full", "POST", "/validate", FULL)
    c.ask("nested", "POST", "/validate?show_nested=true", FULL)
    c.ask("empty", "POST", "/validate", {"template": EMPTY})
    c.ask("without values", "POST", "/validate", FULL | {"parameters": {}})
    c.ask("metadata", "POST", "/validate", {"template": holding(a=thing() | {"metadata": {"a": 1}})})
    c.ask("no template", "POST", "/validate", {})
    c.ask("unknown type", "POST", "/validate", {"template": holding(a={"type": "No::Such"})})
    c.ask("unknown version", "POST", "/validate", {"template": {"heat_template_version": "1999-01-01"}})
    c.ask("preview", "POST", "/stacks/preview", {"stack_name": f"{c.run}-seen", "template": holding(a=thing(value="x"))})
    c.ask("preview nested", "POST", "/stacks/preview", FULL | {"stack_name": f"{c.run}-seen"})
    c.ask("preview without name", "POST", "/stacks/preview", {"template": EMPTY})
    c.ask("preview made nothing", "GET", f"/stacks/{c.run}-seen")


@topic
def refusals(c: Conversation) -> None:
    good: Json = {"stack_name": f"{c.run}-bad", "template": EMPTY}
    bodies: dict[str, Json] = {
        "broken JSON": b'{"stack_name": ',
        "a list": b"[]",
        "no body": b"",
        "no name": {"template": EMPTY},
        "bad name": good | {"stack_name": "9 lives"},
        "long name": good | {"stack_name": "a" * 256},
        "numeric name": good | {"stack_name": 7},
        "no template": {"stack_name": good["stack_name"]},
        "broken YAML": good | {"template": "a: [b"},
        "template is a list": good | {"template": "[1]"},
        "no version": good | {"template": {"resources": {}}},
        "unknown version": good | {"template": {"heat_template_version": "1999-01-01"}},
        "unknown section": good | {"template": EMPTY | {"odd": 1}},
        "unknown type": good | {"template": holding(a={"type": "No::Such"})},
        "unknown property": good | {"template": holding(a=thing(odd=1))},
        "unknown reference": good | {"template": holding(a=thing(value={"get_resource": "b"}))},
        "cycle": good | {"template": holding(a=thing() | {"depends_on": "b"}, b=thing() | {"depends_on": "a"})},
        "missing file": good | {"template": holding(a=thing(value={"get_file": "file:///t/absent"}))},
        "missing parameter": good | FULL | {"parameters": {}},
        "unknown parameter": good | {"parameters": {"odd": 1}},
        "broken constraint": good | FULL | {"parameters": {"secret": "x", "size": 0}},
        "parameters are a list": good | {"parameters": [1]},
        "files are a list": good | {"files": [1]},
        "unknown environment section": good | {"environment": {"odd": {}}},
        "missing environment file": good | {"environment_files": ["absent.yaml"]},
        "timeout in words": good | {"timeout_mins": "soon"},
        "negative timeout": good | {"timeout_mins": -1},
        "rollback in words": good | {"disable_rollback": "perhaps"},
        "long tag": good | {"tags": "t" * 81},
        "converge": good | {"converge": True},
        "file as template_url": {"stack_name": good["stack_name"], "template_url": "file:///t/absent.yaml"},
    }
    for name, body in bodies.items():
        c.ask(name, "POST", "/stacks", body)
    c.ask("nothing was made", "GET", f"/stacks/{c.run}-bad")
    gone = f"/stacks/{c.run}-bad/{NO_ID}"
    for part in ("", "/template", "/environment", "/files", "/outputs", "/resources", "/resources/a", "/events"):
        c.ask(f"no stack{part}", "GET", gone + part)
    for method in ("PUT", "PATCH", "DELETE"):
        c.ask(f"no stack to {method}", method, gone, None if method == "DELETE" else {"template": EMPTY})


@topic
def reads(c: Conversation) -> None:
    path = c.create("full", tags=f"{c.run},blue", timeout_mins=7, **FULL)
    _, _, name, stack_id = path.split("/")
    c.ask("same name", "POST", "/stacks", {"stack_name": name, "template": EMPTY})
    c.ask("by id", "GET", f"/stacks/{stack_id}?resolve_outputs=False")
    c.ask("by ARN", "GET", f"/stacks/arn%3Aopenstack%3Aheat%3A%3Aadmin%3Astacks%2F{name}%2F{stack_id}")
    for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
        c.ask(f"{method} by name", method, f"/stacks/{name}")
    for part in ("resources", "events", "template", "environment", "files"):
        c.ask(f"short {part}", "GET", f"/stacks/{name}/{part}")
    c.ask("short actions", "POST", f"/stacks/{name}/actions", {"cancel_update": None})
    c.ask("wrong name", "GET", f"/stacks/other/{stack_id}")
    c.ask("show", "GET", path, exact=lambda body: body["stack"]["stack_status_reason"])
    c.ask("show without outputs", "GET", path + "?resolve_outputs=False")
    c.ask("show with a bad flag", "GET", path + "?resolve_outputs=perhaps")
    c.ask("template", "GET", path + "/template", exact=lambda body: body)
    c.ask("environment", "GET", path + "/environment")
    c.ask("files", "GET", path + "/files", exact=lambda body: body)
    c.ask("outputs", "GET", path + "/outputs")
    c.ask("output", "GET", path + "/outputs/word", exact=lambda body: body)
    c.ask("no such output", "GET", path + "/outputs/odd")

    for query in ("", "nested_depth=2", "with_detail=true", "type=My::Child", "name=first", "status=FAILED"):
        c.ask(f"resources?{query}", "GET", f"{path}/resources?{query}")
    for query in ("nested_depth=deep", "nested_depth=-1", "odd=1"):
        c.ask(f"resources?{query}", "GET", f"{path}/resources?{query}")
    c.ask("resource", "GET", path + "/resources/first", exact=lambda body: body["resource"]["attributes"])
    c.ask("resource with an attribute", "GET", path + "/resources/first?with_attr=output")
    child = c.ask("resource with a child", "GET", path + "/resources/child")
    c.ask("metadata", "GET", path + "/resources/first/metadata", exact=lambda body: body)
    c.ask("no such resource", "GET", path + "/resources/odd")
    c.ask("signal", "POST", path + "/resources/first/signal")
    nested = "/stacks/" + next(a["href"] for a in child["resource"]["links"] if a["rel"] == "nested").split("/stacks/")[1]
    c.ask("child by physical id", "GET", "/stacks/" + child["resource"]["physical_resource_id"])
    c.ask("child", "GET", nested)
    c.ask("child's resources", "GET", nested + "/resources")

    told = pick("events", "resource_name", "resource_status", "resource_status_reason")
    first = c.ask("oldest event", "GET", path + "/events?sort_dir=asc&limit=1", exact=told)["events"][0]["id"]
    last = c.ask("newest event", "GET", path + "/events?sort_dir=desc&limit=1", exact=told)["events"][0]["id"]
    c.ask("events after the first", "GET", f"{path}/events?sort_dir=asc&marker={first}")
    c.ask("events after the last", "GET", f"{path}/events?sort_dir=asc&marker={last}")
    c.ask("events after no event", "GET", f"{path}/events?marker={NO_ID}")
    for query in ("", "nested_depth=2", "resource_name=first", "resource_status=COMPLETE", "resource_action=DELETE"):
        c.ask(f"events?{query}", "GET", f"{path}/events?{query}")
    for query in ("resource_type=OS::Heat::RandomString", "limit=many", "sort_dir=up"):
        c.ask(f"events?{query}", "GET", f"{path}/events?{query}")
    event = c.ask("a resource's events", "GET", path + "/resources/first/events", exact=told)["events"][0]["id"]
    c.ask("event", "GET", f"{path}/resources/first/events/{event}")
    c.ask("no such event", "GET", f"{path}/resources/first/events/{NO_ID}")
    c.ask("events of no resource", "GET", path + "/resources/odd/events")


@topic
def lists(c: Conversation) -> None:
    run = c.run
    tags = {"b": f"{run},x", "a": f"{run},x,y", "c": run}
    paths = {}
    for name, tag in tags.items():
        paths[name] = c.create(name, template=EMPTY, tags=tag)
        # Heat stores whole seconds, and orders the stacks of one second by their random ids.
        time.sleep(1 - time.time() % 1)
    ids = {name: path.rpartition("/")[2] for name, path in paths.items()}
    names = pick("stacks", "stack_name")
    queries = {
        "newest first": "",
        "by name": "sort_keys=stack_name&sort_dir=asc",
        "by unknown key": "sort_keys=odd",
        "in no direction": "sort_dir=up",
        "full page": "limit=2",
        "short page": "limit=5",
        "next page": f"limit=2&marker={ids['a']}",
        "limit in words": "limit=many",
        "negative limit": "limit=-1",
        "counted": "with_count=true&limit=5",
        "any tag": "tags_any=y,z",
        "not all tags": "not_tags=x,y",
        "not any tag": "not_tags_any=x,y",
        "all projects": "global_tenant=true",
        "bad flag": "show_deleted=perhaps",
    }
    for name, query in queries.items():
        c.ask(name, "GET", f"/stacks?tags={run}&{query}".rstrip("&"), exact=names)
    # Heat cannot combine these filters with tags.
    for query in ("", "status=COMPLETE", "status=CREATE_COMPLETE", "status=FAILED", "action=UPDATE"):
        c.ask(f"two names&{query}", "GET", f"/stacks?name={run}-a&name={run}-b&{query}".rstrip("&"), exact=names)
    c.ask("name and tag", "GET", f"/stacks?name={run}-a&tags={run}", exact=names)
    c.ask("one id", "GET", f"/stacks?id={ids['c']}", exact=names)
    c.ask("all tags", "GET", f"/stacks?tags={run},y", exact=names)
    c.ask("detail", "GET", "/stacks/detail", keep=lambda stack: stack["stack_name"] == f"{run}-a")

    c.ask("delete", "DELETE", paths["a"])
    # Heat shows DELETE_COMPLETE a moment before it takes the stack off its lists.
    wait_for(lambda: c.api.settle(paths["a"], after="CREATE")["deletion_time"])
    c.ask("without deleted", "GET", f"/stacks?tags={run}", exact=names)
    c.ask("with deleted", "GET", f"/stacks?name={run}-a&show_deleted=true", exact=names)
    c.ask("deleted by name", "GET", f"/stacks/{run}-a")
    c.ask("deleted by id", "GET", f"/stacks/{ids['a']}")
    c.ask("deleted", "GET", paths["a"])
    c.ask("deleted stack's events", "GET", paths["a"] + "/events")
    c.ask("delete again", "DELETE", paths["a"])
    c.ask("update deleted", "PUT", paths["a"], {"template": EMPTY})


@topic
def updates(c: Conversation) -> None:
    path = c.create("full", tags="one", **FULL)
    c.ask("immutable", "PATCH", path, {"parameters": {"flag": False}})
    c.ask("PUT without template", "PUT", path, {})
    c.ask("PUT forgets parameters", "PUT", path, FULL | {"parameters": {}})
    c.ask("PATCH", "PATCH", path, {"parameters": {"word": "two", "colour": "blue"}, "timeout_mins": 9})
    c.api.settle(path, after="CREATE")
    c.ask("patched", "GET", path)
    c.ask("clear", "PATCH", path, {"clear_parameters": ["colour"], "tags": "two"})
    # Heat may answer an update before it stores it, when the stack still shows the last one's state.
    wait_for(lambda: c.api.settle(path)["parameters"]["colour"] == "red")
    c.ask("cleared", "GET", path + "?resolve_outputs=false")
    c.ask("PUT", "PUT", path, FULL)
    wait_for(lambda: c.api.settle(path)["parameters"]["word"] == "one")
    c.ask("put", "GET", path + "?resolve_outputs=false")

    resource = path + "/resources/first"
    c.ask("mark without a flag", "PATCH", resource, {})
    c.ask("mark in words", "PATCH", resource, {"mark_unhealthy": "perhaps"})
    c.ask("mark with more", "PATCH", resource, {"mark_unhealthy": True, "odd": 1})
    c.ask("mark no resource", "PATCH", path + "/resources/odd", {"mark_unhealthy": True})
    c.ask("mark", "PATCH", resource, {"mark_unhealthy": True, "resource_status_reason": "Ill."})
    c.ask("marked", "GET", resource, exact=lambda body: body["resource"]["resource_status_reason"])
    c.ask("unmark", "PATCH", resource, {"mark_unhealthy": False})
    c.ask("unmarked", "GET", resource)


@topic
def previews(c: Conversation) -> None:
    before = holding(same=thing(), edited=thing(), swapped=thing(update_replace=True), dropped=thing())
    after = holding(same=thing(), edited=thing(value="x"), swapped=thing(update_replace=True, value="x"), new=thing())
    path = c.create("flat", template=before)
    c.ask("PUT", "PUT", path + "/preview", {"template": after}, exact=changes)
    c.ask("PATCH", "PATCH", path + "/preview?show_nested=true", {}, exact=changes)
    c.ask("bad", "PUT", path + "/preview", {"template": holding(a={"type": "No::Such"})})
    c.ask("nothing changed", "GET", path)


@topic
def failures(c: Conversation) -> None:
    path = c.create("failed", template=holding(bad=thing(fail=True)))
    c.ask("failed stack", "GET", path)
    c.ask("failed resources", "GET", path + "/resources")
    c.ask("failed events", "GET", path + "/events")
    outputs = {"bad": {"value": {"str_split": [",", {"get_attr": ["a", "output"]}, 5]}}, "good": {"value": 1}}
    path = c.create("output", template=holding(a=thing()) | {"outputs": outputs})
    c.ask("stack with a broken output", "GET", path)
    c.ask("broken output", "GET", path + "/outputs/bad")


@topic
def actions(c: Conversation) -> None:
    path = c.create("idle", template=EMPTY)
    bodies: dict[str, Json] = {
        "no action": {},
        "two actions": {"suspend": None, "resume": None},
        "unknown action": {"dance": None},
        "nothing to cancel": {"cancel_update": None},
        "nothing to stop": {"cancel_without_rollback": ""},
    }
    for name, body in bodies.items():
        c.ask(name, "POST", path + "/actions", body)
    c.ask("snapshots", "GET", path + "/snapshots")
    c.ask("check", "POST", path + "/actions", {"check": None})

    path = c.create("slow", wait=False, template=holding(a=thing(action_wait_secs={"create": 8})))
    wait_for(lambda: c.api.call("GET", path + "/events?resource_name=a")["events"])
    c.ask("running", "GET", path)
    c.ask("stop", "POST", path + "/actions", {"cancel_without_rollback": None})
    c.api.settle(path)
    c.ask("stopped", "GET", path + "?resolve_outputs=false")
