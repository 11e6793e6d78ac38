"""Horizon's pages for stacks, resource types and template versions."""

from __future__ import annotations

import json
from typing import Any

import yaml
from heatapi import Json
from scenario.cloud import Cloud
from scenario.expect import expect, same, until

from .browser import STACKS, Page, User, words
from .common import MASK, ends, holds


def launch(user: User, template: str, environment: str = "", **parameters: Any) -> Page:
    user.open(STACKS)
    user.follow("Launch Stack")
    user.choose_template("select_template", template, environment)
    return user.give_parameters("launch", "site", **parameters)


def change(user: User, template: str, environment: str = "", **parameters: Any) -> Page:
    user.open(STACKS)
    user.follow("Change Stack Template")
    user.choose_template("change_template", template, environment)
    return user.give_parameters("edit_stack", "site", **parameters)


def act(user: User, stack: Json, action: str) -> None:
    user.open(STACKS)
    user.submit(STACKS, {}, button=f"stacks__{action}__{stack['id']}")


def delete(user: User, stack: Json) -> None:
    act(user, stack, "delete")
    until("the stack to leave the list", lambda: not rows(user.open(STACKS)))


def rows(page: Page) -> list[str]:
    return [words(row) for row in page.select("tbody tr[data-object-id]")]


def tab(user: User, stack_id: str, name: str) -> Page:
    return user.tab(f"{STACKS}stack/{stack_id}/", f"stack_details__{name}")


def topology(user: User, stack_id: str) -> dict[str, Json]:
    drawn = json.loads(tab(user, stack_id, "topology").select_one("#d3_data")["data-d3_data"])
    return {node["name"]: (node["status"], node["required_by"]) for node in drawn["nodes"]}


def lifecycle(cloud: Cloud) -> None:
    user = User(cloud)
    user.follow("Preview Stack")
    user.choose_template("preview_template", "site.yaml", "parameters: {word: planned}")
    preview = words(user.give_parameters("preview", "site"))
    holds(preview, "Stack Preview", "OS::Neutron::Net", "'name': 'planned'", f"secret {MASK}")
    same("the list after a preview", rows(user.open(STACKS)), [])

    launch(user, "site.yaml")
    made = ends(cloud, "site", "CREATE_COMPLETE")
    same("the hidden default", made["outputs"]["secret"], "open-sesame")
    change(user, "site.yaml")
    same("the outputs after no change", ends(cloud, "site", "UPDATE_COMPLETE")["outputs"], made["outputs"])
    change(user, "site.yaml", word="two")
    same("the outputs", ends(cloud, "site", "UPDATE_COMPLETE")["outputs"], made["outputs"] | {"word": "two"})

    for action in "check", "suspend", "resume":
        act(user, made, action)
        ends(cloud, "site", f"{action.upper()}_COMPLETE")
        holds(*rows(user.open(STACKS)), f"{action.title()} Complete")
    delete(user, made)


def pages(cloud: Cloud) -> None:
    user = User(cloud)
    launch(user, "site.yaml")
    stack = ends(cloud, "site", "CREATE_COMPLETE")
    net = stack["outputs"]["net"]
    holds(*rows(user.open(STACKS)), "site", "Create Complete")
    holds(user.follow("site").title.text, "site")

    overview = words(tab(user, stack["id"], "overview"))
    holds(overview, "A site to try the tools on.", "Create_Complete", "word The network's name one", f"secret {MASK}", "60 Minutes")
    same("the topology", topology(user, stack["id"]), {"net": ("CREATE_COMPLETE", ["back"]), "back": ("CREATE_COMPLETE", [])})
    template = yaml.safe_load(tab(user, stack["id"], "stack_template").pre.text)
    same("the template", (template["resources"]["back"]["type"], template["parameters"]["secret"]["default"]), ("part.yaml", MASK))
    events = rows(tab(user, stack["id"], "events"))
    same("the number of events", len(events), 6)
    holds(events[0], "site", "Create Complete")
    holds(events[3], "net", net, "Create Complete")

    holds(" ".join(rows(tab(user, stack["id"], "resources"))), f"net {net} OS::Neutron::Net", "part.yaml")
    holds(words(user.follow("net")), f"Resource ID {net}", "OS::Neutron::Net", "Create Complete")

    nested = cloud.heat.call("GET", f"/stacks/site/{stack['id']}/resources/back")["resource"]["physical_resource_id"]
    same("the nested topology", topology(user, nested), {"leaf": ("CREATE_COMPLETE", [])})
    holds(*rows(tab(user, nested, "resources")), "leaf", "Create Complete")
    holds(words(user.follow("leaf")), "OS::Heat::TestResource")
    delete(user, stack)


def hidden_parameters(cloud: Cloud) -> None:
    user = User(cloud)
    defaults = {"long": "long-enough", "choice": "second", "flavor": "m1.small", "flag": False}
    defaults |= {"list": ["left", "right"], "map": {"key": "value"}}
    launch(user, "hidden.yaml")
    stack = ends(cloud, "site", "CREATE_COMPLETE")
    same("the values of an untouched form", stack["outputs"], defaults)

    change(user, "hidden.yaml", long="typed-by-hand", flag="True")
    chosen = defaults | {"long": "typed-by-hand", "flag": True}
    same("the values that were typed", ends(cloud, "site", "UPDATE_COMPLETE")["outputs"], chosen)
    change(user, "hidden.yaml")
    same("the values after an untouched form", ends(cloud, "site", "UPDATE_COMPLETE")["outputs"], chosen)
    change(user, "hidden.yaml", "parameters: {long: from-a-file}")
    same("the environment's value", ends(cloud, "site", "UPDATE_COMPLETE")["outputs"], chosen | {"long": "from-a-file"})
    delete(user, stack)


def failure(cloud: Cloud) -> None:
    user = User(cloud)
    user.follow("Launch Stack")
    holds(words(user.choose_template("select_template", "site.yaml", "parameters: {odd: 1}", refused=True)), '"odd"', "not declared")

    launch(user, "site.yaml", fail=True)
    stack = ends(cloud, "site", "CREATE_FAILED")
    holds(*rows(user.open(STACKS)), "Create Failed")
    for name in "overview", "resources", "events":
        holds(words(tab(user, stack["id"], name)), "Test Resource failed leaf")
    same("the failed node", topology(user, stack["id"])["back"], ("CREATE_FAILED", []))
    change(user, "site.yaml")
    delete(user, ends(cloud, "site", "UPDATE_COMPLETE"))


def paging(cloud: Cloud) -> None:
    """Both tables show 20 rows at a time."""
    resources = {f"value{number}": {"type": "OS::Heat::None"} for number in range(11)}
    template = {"heat_template_version": "2021-04-16", "resources": resources}
    paths = [cloud.heat.create(f"s{number:02}", template=template, tags="blue") for number in range(23)]
    for path in paths:
        cloud.heat.settle(path)
    user = User(cloud)

    def turns(first: Page, rest: int, query: str = "") -> list[str]:
        def ids(page: Page) -> list[str]:
            return [row["data-object-id"] for row in page.select("tbody tr[data-object-id]")]

        newest, oldest = ids(first), ids(user.follow("Next »", query))
        same("the rows of the two pages", (len(newest), len(oldest), len({*newest, *oldest})), (20, rest, 20 + rest))
        same("the rows of the first page again", set(ids(user.follow("« Prev", query))), set(newest))
        return newest + oldest

    ids = [path.rpartition("/")[2] for path in paths]
    same("the order of the stacks", turns(user.open(STACKS), 3), ids[::-1])
    # In a browser, a script asks for the tab that was open.
    turns(tab(user, ids[0], "events"), 4, "&tab=stack_details__events")

    for field, value, count in ("name", "s07", 1), ("id", ids[7], 1), ("status", "Create Complete", 20), ("status", "Failed", 0):
        user.open(STACKS)
        found = user.submit(STACKS, {"stacks__filter__q_field": field, "stacks__filter__q": value})
        same(f"the stacks whose {field} is {value}", len(rows(found)), count)
    for path in paths:
        cloud.heat.delete(path)


def catalog(cloud: Cloud) -> None:
    user = User(cloud)
    types = rows(user.open("/project/resource_types/"))
    same("the types", types, sorted(cloud.heat.call("GET", "/resource_types")["resource_types"]))
    for name in types:
        holds(words(user.open(f"/project/resource_types/{name}/")), f"{name} Attributes", "Properties")
    user.open("/project/resource_types/")
    same("the filtered types", rows(user.submit("/resource_types/", {"resource_types__filter__q": "Random"})), ["OS::Heat::RandomString"])
    holds(words(user.follow("OS::Heat::RandomString")), "length:", "type: integer")

    expect("heat_template_version.2021-04-16 HOT" in rows(user.open("/project/template_versions/")), "a version is missing")
    holds(" ".join(rows(user.follow("heat_template_version.2021-04-16"))), "get_attr", "str_replace")
