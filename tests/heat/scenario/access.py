"""What those outside a project can do to its stacks."""

from __future__ import annotations

import json

from heatapi import Api, Json

from .cloud import Cloud, Login, Stack
from .expect import expect, same, status_of


def other_project(cloud: Cloud) -> None:
    """Project `alt`, and a caller without a token, can neither see nor touch a stack."""
    stack = Stack(cloud, "secret.yaml")
    stack.ends("CREATE_COMPLETE")
    ids, outputs, events = stack.ids(), stack.outputs(), stack.get("/events")
    other = Cloud(cloud.url, Login.by_name("alt", "alt"))
    expect(stack.name not in json.dumps(other.heat.call("GET", "/stacks")), "the stack is in the other project's list")
    same("the answer to a list of all projects", status_of(other.heat, "GET", "/stacks?global_tenant=true"), 403)

    reads = "/resources /resources/password /resources/handle/metadata /events /template /environment /files"
    reads += " /outputs /outputs/password /snapshots /export"
    requests: list[tuple[str, str, Json]] = [("GET", stack.path + suffix, None) for suffix in ["", *reads.split()]]
    requests += [
        ("GET", f"/stacks/{stack.name}", None),
        ("GET", f"/stacks/{stack.path.rpartition('/')[2]}", None),
        ("GET", f"/software_configs/{ids['config']}", None),
        ("DELETE", f"/software_configs/{ids['config']}", None),
        ("PUT", stack.path, {"template": {"heat_template_version": "2021-04-16"}}),
        ("PATCH", stack.path, {}),
        ("PATCH", stack.path + "/resources/net", {"mark_unhealthy": True}),
        ("POST", stack.path + "/actions", {"suspend": None}),
        ("POST", stack.path + "/snapshots", {}),
        ("POST", stack.path + "/resources/handle/signal", {"status": "FAILURE"}),
        ("DELETE", stack.path, None),
    ]
    for who, api, status in (
        ("another project", other.heat, 404),
        ("another project's token", Api(cloud.heat.url, other.login.headers), 403),
        ("no token", Api(cloud.heat.url), 401),
        ("a made-up token", Api(cloud.heat.url, {"X-Auth-Token": "nonsense"}), 401),
    ):
        for method, path, body in requests:
            same(f"the answer to {method} {path} with {who}", status_of(api, method, path, body), status)
    stack.ends("CREATE_COMPLETE")
    same("the stack afterwards", (stack.ids(), stack.outputs(), stack.get("/events")), (ids, outputs, events))
