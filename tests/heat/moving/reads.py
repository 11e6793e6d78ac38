"""What a user can read of a stack, and of the cloud."""

from __future__ import annotations

import json
from collections.abc import Iterator

from heatapi import Api, Json
from scenario.cloud import Cloud, Login, Stack

STACK = (
    "id stack_name description stack_status stack_status_reason stack_owner parent creation_time updated_time "
    "tags timeout_mins disable_rollback parameters links"
)
RESOURCE = "physical_resource_id resource_type resource_status resource_status_reason creation_time links"
EVENT = "id resource_name physical_resource_id resource_status resource_status_reason event_time"


def only(keys: str, row: Json) -> Json:
    return {key: row.get(key) for key in keys.split()}


def of_stack(stack: Stack) -> dict[str, Json]:
    resources = {Stack.path_of(it): it for it in stack.get("/resources?nested_depth=5")["resources"]}
    nested = [link["href"].split("/stacks")[1] for it in resources.values() for link in it["links"] if link["rel"] == "nested"]
    shown = only(STACK, stack.get("")["stack"])
    return {
        # Settle shows the default where Heat shows none.
        "stack": shown | {"timeout_mins": shown["timeout_mins"] or 60},
        "outputs": stack.outputs() if stack.resting() else None,
        "template": stack.get("/template"),
        "files": stack.get("/files"),
        "parameter_defaults": stack.get("/environment")["parameter_defaults"],
        "nested": {path: only("id stack_name parent stack_status", stack.api.call("GET", "/stacks" + path)["stack"]) for path in nested},
        "resources": {path: only(RESOURCE, it) for path, it in resources.items()},
        "events": {it["id"]: only(EVENT, it) for it in stack.get("/events?nested_depth=5")["events"]},
        "snapshots": {it["id"]: only("name status creation_time", it) for it in stack.get("/snapshots")["snapshots"]},
    }


def of_project(cloud: Cloud) -> dict[str, Json]:
    deployments = cloud.heat.call("GET", "/software_deployments")["software_deployments"]
    configs = cloud.heat.call("GET", "/software_configs")["software_configs"]
    return {
        "stacks": [it["id"] for it in cloud.heat.call("GET", "/stacks?sort_keys=stack_name")["stacks"]],
        "deployments": {it["id"]: only("server_id config_id input_values output_values action status", it) for it in deployments},
        "configs": {it["id"]: only("name group", it) for it in configs},
    }


def differences(path: str, old: Json, new: Json) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() | new.keys():
            yield from differences(f"{path}/{key}", old.get(key, "(absent)"), new.get(key, "(absent)"))
    elif old != new:
        yield f"{path} was {json.dumps(old):.400}, and is {json.dumps(new):.400}"


def zaqar(login: Login) -> Api:
    return Api(login.endpoint("messaging"), login.headers | {"Client-ID": "00000000-0000-4000-8000-000000000000"})


def objects(cloud: Cloud) -> dict[str, Json]:
    """Every object of a project, whole."""
    login, project = cloud.login, cloud.login.project
    lists = {
        "servers": cloud.nova.call("GET", "/servers/detail")["servers"],
        "keys": [it["keypair"] for it in cloud.nova.call("GET", "/os-keypairs")["keypairs"]],
        "volumes": cloud.cinder.call("GET", "/volumes/detail")["volumes"],
        "images": cloud.glance.call("GET", f"/images?owner={project}")["images"],
        "alarms": Api(login.endpoint("alarming"), login.headers).call("GET", "/v2/alarms"),
        "queues": zaqar(login).call("GET", "/v2/queues?limit=20")["queues"],
        "containers": [only("name", it) for it in Api(login.endpoint("object-store"), login.headers).call("GET", "?format=json") or []],
    }
    for kind in "networks", "subnets", "ports", "routers", "floatingips", "security-groups":
        lists[kind] = cloud.neutron.call("GET", f"/{kind}?project_id={project}")[kind.replace("-", "_")]
    for group in lists["security-groups"]:
        group["security_group_rules"].sort(key=lambda rule: rule["id"])
    return {f"{kind}/{it.get('id') or it['name']}": it for kind, found in lists.items() for it in found}


def logins(clouds: list[Cloud]) -> set[str]:
    """The trusts of these projects' users, and the users and projects that are made for guests."""
    admin = Login.by_name("admin", "admin")
    keystone = Api(admin.auth_url, admin.headers)
    # Heat's first start makes the domain and its admin.
    domains = keystone.call("GET", "/domains?name=heat")["domains"]
    found = [(kind, keystone, f"/{kind}?domain_id={domain['id']}") for kind in ("users", "projects") for domain in domains]
    found += [("trusts", it.keystone, f"/OS-TRUST/trusts?trustor_user_id={it.login.token['user']['id']}") for it in clouds]
    return {f"{kind}/{it.get('name') or it['id']}" for kind, api, path in found for it in api.call("GET", path)[kind] if it.get("name") != "heat_domain_admin"}
