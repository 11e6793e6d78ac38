"""Stacks that Heat makes and Settle goes on with.

Each story is a generator. Its first part runs under Heat, and yields the stack. Its second part runs
after the import.
"""

from __future__ import annotations

import json
import tempfile
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import agents
from heatapi import Json, Refused
from scenario.cloud import TEMPLATES, Cloud, Login, Stack
from scenario.expect import expect, fetch, same, until
from scenario.guest import signal_like_curl

from . import reads

Story = Callable[[Cloud], Iterator[Stack]]
FILES = TEMPLATES | {"greet.sh": agents.FILES["greet.sh"]}
FILES |= {p.name: p.read_text(encoding="utf-8") for p in (Path(__file__).parent / "templates").iterdir()}


def create(cloud: Cloud, name: str, parameters: Json = None, **more: Json) -> Stack:
    files = {it: FILES[it] for it in ("server.yaml", "greet.sh") if it in FILES[name]}
    return Stack(cloud, {"template": FILES[name], "files": files, "parameters": parameters or {}, **more})


def web(cloud: Cloud) -> Iterator[Stack]:
    stack = create(cloud, "web.yaml", {"label": uuid.uuid4().hex[:8]}, tags="blue,shop", timeout_mins=17, disable_rollback=False)
    stack.ends("CREATE_COMPLETE")
    stack.update(open_port=443)
    ids = stack.ids()
    yield stack
    stack.update(label="red")
    same("the objects after an update in place", stack.ids(), ids)
    same("the server's label", cloud.server(ids["server"])["metadata"]["label"], "red")


def secrets(cloud: Cloud) -> Iterator[Stack]:
    stack = create(cloud, "secrets.yaml", {"passphrase": "correct horse"}, environment={"parameter_defaults": {"unused": 1}})
    stack.ends("CREATE_COMPLETE")
    outputs = stack.outputs()
    yield stack
    stack.update(sizes="3")
    same("the outputs", stack.outputs(), outputs | {"inputs": [["3"], {"cpu": 2}]})


def group(cloud: Cloud) -> Iterator[Stack]:
    stack = create(cloud, "group.yaml")
    stack.ends("CREATE_COMPLETE")
    stack.update(removed=["1"], count=2)
    # Only Heat's database now says that member 1 was removed.
    stack.update(removed=[])
    disks = stack.outputs()["disks"]
    yield stack
    stack.update(count=3)
    now = stack.outputs()["disks"]
    same("the members", (sorted(now), {name: now[name] for name in disks}), (["0", "2", "3"], disks))


def refused(method: str, url: str) -> int:
    try:
        fetch(method, url, {})
    except Refused as error:
        return error.status
    return 0


def scaling(cooldown: int, cloud: Cloud) -> Iterator[Stack]:
    def await_size(size: int) -> None:
        until(f"{size} members", lambda: stack.outputs()["size"] == size and not stack.find_busy(), 120)

    stack = create(cloud, "scaling.yaml", {"cooldown": cooldown})
    stack.ends("CREATE_COMPLETE")
    urls = stack.outputs()
    # A cooldown begins with the group.
    if not cooldown:
        fetch("POST", urls["grow"], {})
        await_size(2)
    until("Heat to note the scaling", lambda: not stack.get("/resources/group/metadata")["metadata"]["scaling_in_progress"])
    members = stack.outputs()["members"]
    yield stack
    same("a signature at another policy", refused("POST", urls["grow"].replace("/grow?", "/shrink?")), 403)
    fetch("POST", urls["grow"], {})
    if cooldown:
        stack.update()
        same("the members within the cooldown", stack.outputs()["members"], members)
        return
    await_size(3)
    expect(members.items() < stack.outputs()["members"].items(), "scaling up has changed a member")
    fetch("POST", urls["shrink"], {})
    await_size(2)


def guest(polling: str, signalling: str, cloud: Cloud) -> Iterator[Stack]:
    stack = create(cloud, "guest.yaml", {"polling": polling, "signalling": signalling})

    def servers() -> list[str]:
        if stack.resting():
            stack.ends("CREATE_COMPLETE")
        return stack.find("OS::Nova::Server", "CREATE_COMPLETE")

    (server,) = until("the server", servers)
    settings = stack.api.call("GET", server + "/metadata")["metadata"]["os-collect-config"]
    with tempfile.TemporaryDirectory() as home, agents.guest(Path(home), settings, interval=4):
        stack.ends("CREATE_COMPLETE")
        ids = stack.ids()
        yield stack
        stack.update(guests=2)
        same("the new deployment's output", stack.outputs()["each"], "hello guest2")
        same("who was greeted", sorted(Path(home, "greeted").read_text().split()), ["first", "guest1", "guest2"])
        same("the objects", stack.ids(), ids)


def waits(cloud: Cloud) -> Iterator[Stack]:
    def send(data: str) -> None:
        signal_like_curl(given["token"], {"id": data, "data": data})
        fetch("PUT", given["url"], {"UniqueId": data, "Data": data, "Status": "SUCCESS", "Reason": "done"})
        how = json.loads(given["queue"]) if isinstance(given["queue"], str) else given["queue"]
        login = Login(how["auth_url"], {"id": how["user_id"], "password": how["password"]}, {"id": how["project_id"]})
        message = {"body": {"id": data, "data": data}, "ttl": 600}
        reads.zaqar(login).call("POST", f"/v2/queues/{how['queue_id']}/messages", {"messages": [message]})

    stack = create(cloud, "waits.yaml")
    until("the handles", lambda: stack.find("OS::Heat::Value", "CREATE_COMPLETE") and [it["resource_name"][:4] for it in stack.find_busy()] == ["for_"] * 4)
    names = {"token": "curl_cli", "url": "value", "queue": "signal", "object": "curl_cli"}
    given = {name: stack.get(f"/resources/{name}")["resource"]["attributes"][key] for name, key in names.items()}
    send("old")
    signal_like_curl(given["object"], {"id": "old", "data": "old"})
    stack.ends("CREATE_COMPLETE")
    yield stack
    stack.start("PATCH", "", {"parameters": {"count": 2}})
    send("new")
    stack.ends("UPDATE_COMPLETE")
    both = '{"old": "old", "new": "new"}'
    same("the signals' data", stack.outputs()["data"], [both, both, both, '{"old": "old"}'])


def snapshot(cloud: Cloud) -> Iterator[Stack]:
    stack = create(cloud, "server.yaml")
    stack.ends("CREATE_COMPLETE")
    before = cloud.images()
    path = "/snapshots/" + stack.api.call("POST", stack.path + "/snapshots", {"name": "nightly"})["id"]
    until("the snapshot", lambda: stack.get(path)["snapshot"]["status"] == "COMPLETE" and stack.resting())
    (image,) = cloud.images() - before
    yield stack
    stack.start("POST", path + "/restore")
    stack.ends("RESTORE_COMPLETE")
    same("the restored server's image", cloud.server(stack.ids()["vm"])["image"]["id"], image)


def failed(cloud: Cloud) -> Iterator[Stack]:
    stack = create(cloud, "unschedulable.yaml")
    stack.ends("CREATE_FAILED")
    disk = stack.ids()["disk"]
    yield stack
    stack.update(flavor="m1.tiny")
    same("the disk", stack.ids()["disk"], disk)


def replacing(gate: str, cloud: Cloud) -> Iterator[Stack]:
    def versions() -> list[str]:
        labels = [it["metadata"] for it in cloud.nova.call("GET", "/servers/detail")["servers"]]
        return sorted(it["version"] for it in labels if it.get("stack") == stack.name)

    stack = create(cloud, "replacing.yaml")
    stack.ends("CREATE_COMPLETE")
    ids = stack.ids()
    stack.start("PATCH", "", {"parameters": {"version": "new", "gate": gate}})
    if gate == "shut":
        until("the gate", lambda: stack.find("OS::Heat::WaitCondition", "CREATE_IN_PROGRESS"))
    else:
        stack.ends("UPDATE_FAILED")
    same("the servers half-way", versions(), ["new", "old"])
    ids = {name: stack.ids()[name] for name in ids}
    yield stack
    reason = stack.ends("UPDATE_FAILED")["stack_status_reason"]
    same("whether Heat's stop is the reason", "Heat stopped" in reason, gate == "shut")
    # Before convergence, Heat has stored a mixture of both templates.
    stack.start("PATCH", "", {"template": FILES["replacing.yaml"], "parameters": {"gate": "open"}})
    stack.ends("UPDATE_COMPLETE")
    same("the objects after the mending", (stack.ids(), versions()), (ids, ["new"]))


BEFORE_CONVERGENCE: dict[str, Story] = {
    "old web": web,
    "old group": group,
    "old replacement": partial(replacing, "broken"),
}
STORIES: dict[str, Story] = {
    "web": web,
    "secrets": secrets,
    "group": group,
    "scaling": partial(scaling, 0),
    "cooldown": partial(scaling, 7200),
    "waits": waits,
    "snapshot": snapshot,
    "failed": failed,
    "failed replacement": partial(replacing, "broken"),
    "guest cfn": partial(guest, "POLL_SERVER_CFN", "CFN_SIGNAL"),
    "guest heat": partial(guest, "POLL_SERVER_HEAT", "HEAT_SIGNAL"),
    "guest swift": partial(guest, "POLL_TEMP_URL", "TEMP_URL_SIGNAL"),
    # The stock agents signal only through an API that Zaqar has removed.
    "guest zaqar": partial(guest, "ZAQAR_MESSAGE", "CFN_SIGNAL"),
    "stuck": partial(replacing, "shut"),
}
