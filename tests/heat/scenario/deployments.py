"""Deployments and wait conditions, with this script as the guest."""

from __future__ import annotations

import re

from heatapi import Json

from .cloud import Cloud, Stack
from .expect import expect, same, until
from .guest import Guest, answer, greeting, signal, signal_like_curl


def deploy(template: str, defaults: Json, cloud: Cloud) -> None:
    stack = Stack(cloud, template, {"parameter_defaults": defaults})
    guest, further = Guest(stack), template == "child-and-root.yaml"
    same("who was greeted", guest.work_until_rest(), ["one", "two"] if further else ["one"])
    stack.ends("CREATE_COMPLETE")
    same("the answer", stack.outputs()["answer"], answer("one"))
    if further:
        same("the further answer", stack.outputs()["further"], answer("two"))
    if template == "siblings.yaml":
        stack.start("PATCH", "", {"parameters": {"who": "again"}})
        same("who was greeted after an update", guest.work_until_rest(), ["again"])
        stack.ends("UPDATE_COMPLETE")
        same("the answer after an update", stack.outputs()["answer"], answer("again"))


def complaint(characters: str, size: int) -> str:
    return "disk full: " + characters * (size // len(characters.encode()))


def fails_with(stack: Stack, text: str, where: str) -> None:
    reason = stack.ends("CREATE_FAILED", 90)["stack_status_reason"]
    expect(re.search(where, reason) and text[:40] in reason, f"the reason is {reason!r:.300}")
    expect("\ufffd" not in reason, "the reason was cut inside a character")
    failed = [e for e in stack.get("/events?nested_depth=2")["events"] if e["resource_status"] == "CREATE_FAILED"]
    expect(any(e["resource_name"] == stack.name for e in failed), "no event says that the stack failed")


def deployment_fails(size: int, text: str, cloud: Cloud) -> None:
    stack = Stack(cloud, "fleet.yaml", size=size)
    guest, last = Guest(stack), []

    def all_asked() -> bool:
        for inputs in guest.new_work():
            if inputs["who"] == f"member{size - 1}":
                last.append(inputs)
            else:
                signal(inputs, greeting(inputs["who"]))
        return len(guest.done) == size

    until(f"{size} deployments", all_asked)
    signal(last[0], {"complaint": text, "deploy_stdout": "", "deploy_stderr": text, "deploy_status_code": 1})
    fails_with(stack, text, rf"resources\.fleet\.resources\[{size - 1}\]: ")


def wait_fails(size: int, text: str, cloud: Cloud) -> None:
    stack = Stack(cloud, "waiters.yaml", size=size)
    until(f"{size} wait conditions", lambda: len(stack.find("OS::Heat::WaitCondition", "CREATE_IN_PROGRESS")) == size)
    handle = stack.find("OS::Heat::WaitConditionHandle", "CREATE_COMPLETE")[0]
    command = stack.api.call("GET", handle + "?with_attr=curl_cli")["resource"]["attributes"]["curl_cli"]
    signal_like_curl(command, {"status": "FAILURE", "reason": text})
    fails_with(stack, text, r"resources\.fleet\.resources\[\d+\]\.resources\.ready: ")
