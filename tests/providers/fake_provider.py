"""A provider whose objects are files, and which has the fault that a resource asks for.

Its arguments are its protocol, 5 or 6, and its release. Release 2 has a later schema, in which `size` is a number
and no longer text. OpenTofu runs it in the tests too, which shows that its messages are right.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
import uuid
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
import msgpack

Fields = dict[int, list[Any]]
State = dict[str, Any]

PROTOCOL, RELEASE = map(int, sys.argv[1:3])
UNKNOWN = msgpack.ExtType(0, b"\0")
FLAGS = {"required": 4, "optional": 5, "computed": 6, "sensitive": 7}
stopped = threading.Event()


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def parse(data: bytes) -> Fields:
    found: Fields = defaultdict(list)
    rest = iter(data)

    def number(first: int) -> int:
        return first if first < 128 else first & 127 | number(next(rest)) << 7

    for first in rest:
        key, value = number(first), number(next(rest))
        found[key >> 3].append(bytes(next(rest) for _ in range(value)) if key & 7 else value)
    return found


def pack(value: State | None) -> bytes:
    return field(1, msgpack.packb(value))


def unpack(request: Fields, number: int) -> Any:
    return msgpack.unpackb(parse(request[number][0])[1][0])


def error(number: int, text: str) -> bytes:
    return field(number, field(1, 1) + field(2, text))


def attribute(name: str, kind: object, *flags: str) -> bytes:
    own = field(10, kind) if isinstance(kind, bytes) else field(2, json.dumps(kind))
    return field(1, name) + own + b"".join(field(FLAGS[flag], 1) for flag in flags)


def schema(version: int, *attributes: bytes) -> bytes:
    return field(1, version) + field(2, b"".join(field(2, it) for it in attributes))


def schemas(_: Fields) -> bytes:
    rule = field(1, attribute("port", "number", "required")) + field(1, attribute("tag", "string", "computed"))
    thing = schema(
        RELEASE - 1,
        attribute("id", "string", "computed"),
        attribute("folder", "string", "required"),
        attribute("name", "string", "optional"),
        attribute("zone", "string", "optional"),
        attribute("size", "string" if RELEASE == 1 else "number", "optional"),
        attribute("fault", "string", "optional"),
        attribute("secret", "string", "optional", "sensitive"),
        attribute("rules", rule + field(3, 3) if PROTOCOL == 6 else "string", "optional"),
    )
    process = schema(0, attribute("facts", "string", "computed"))
    configuration = schema(0, attribute("token", "string", "optional", "sensitive"))
    return field(1, configuration) + field(2, field(1, "fake_thing") + field(2, thing)) + field(3, field(1, "fake_process") + field(2, process))


def misbehave(state: State, stage: str) -> str:
    """Has the resource's fault, if that is for this stage. Those that are answers are left to the caller."""
    kind, _, when = str(state["fault"]).partition(" in ")
    if when != stage:
        return ""
    if kind == "crash":
        print(f"panic: it cannot bear {state['secret']}", file=sys.stderr, flush=True)
        os._exit(2)
    if kind in ("hang", "deaf", "slow"):
        child = subprocess.Popen(["sleep", "600"])
        Path(state["folder"]).with_name("waiting").write_text(f"{os.getpid()} {child.pid} {os.environ['TMPDIR']}")
        go_on = Path(state["folder"]).with_name("go on")
        while not (stopped.is_set() and kind == "hang") and not go_on.exists():
            threading.Event().wait(0.05)
    return kind


def file_of(state: State) -> Path:
    """All links are one object, though each has an id of its own."""
    return Path(state["folder"], "link" if state["fault"] == "link" else state["id"])


def plan(request: Fields) -> bytes:
    prior, state = unpack(request, 2), unpack(request, 3)
    if state is None:
        return field(1, pack(None))
    if misbehave(state, "plan") == "nonsense":
        return field(1, field(1, b"\x05"))
    state["id"] = prior["id"] if prior else UNKNOWN
    for rule in state["rules"] or []:
        rule["tag"] = rule["tag"] or UNKNOWN
    return field(1, pack(state)) + b"".join(field(2, field(1, field(1, name))) for name in ("folder", "zone"))


def apply(request: Fields) -> bytes:
    prior, state = unpack(request, 2), unpack(request, 3)
    if state is None:
        misbehave(prior, "delete")
        file_of(prior).unlink()
        return field(1, pack(None))
    if state["fault"] == "refusal in create":
        return error(3, f"no room for {state['secret']}")
    state["id"] = prior["id"] if prior else uuid.uuid4().hex
    for rule in state["rules"] or []:
        rule["tag"] = f"port-{rule['port']}"
    file_of(state).write_text(json.dumps(state))
    fault = misbehave(state, "update" if prior else "create")
    if fault == "nonsense":
        return field(1, pack({"id": 5}))
    return field(1, pack(state)) + (error(3, "it is half made") if fault in ("hang", "error") else b"")


def upgraded(state: State) -> State:
    return state | ({"size": int(state["size"])} if RELEASE == 2 and state["size"] else {})


def read(request: Fields) -> bytes:
    state = unpack(request, 2)
    file = file_of(state)
    if state["name"] == state["id"] and misbehave(state, "guess") == "echo":
        return field(1, pack(state))
    return field(1, pack(upgraded(json.loads(file.read_text())) | {"id": state["id"]} if file.exists() else None))


def upgrade(request: Fields) -> bytes:
    state = json.loads(parse(request[3][0])[1][0])
    return field(1, pack(state if request[2] else upgraded(state)))


def import_state(request: Fields) -> bytes:
    file = Path(request[2][0].decode())
    state = dict.fromkeys(("name", "zone", "size", "fault", "secret", "rules")) | {"id": file.name, "folder": str(file.parent)}
    return field(1, field(1, "fake_thing") + field(2, pack(state)))


def read_process(_: Fields) -> bytes:
    facts = {"pid": os.getpid(), "environment": dict(os.environ), "mode": Path(os.environ["TMPDIR"]).stat().st_mode & 0o777}
    return field(1, pack({"facts": json.dumps(facts)}))


def stop(_: Fields) -> bytes:
    stopped.set()
    return b""


def serve() -> None:
    methods: dict[str, Callable[[Fields], bytes]] = {
        "GetSchema" if PROTOCOL == 5 else "GetProviderSchema": schemas,
        "Stop" if PROTOCOL == 5 else "StopProvider": stop,
        "PlanResourceChange": plan,
        "ApplyResourceChange": apply,
        "ReadResource": read,
        "UpgradeResourceState": upgrade,
        "ImportResourceState": import_state,
        "ReadDataSource": read_process,
    }
    agreeable = {
        5: ("PrepareProviderConfig", "Configure", "ValidateResourceTypeConfig", "ValidateDataSourceConfig"),
        6: ("ValidateProviderConfig", "ConfigureProvider", "ValidateResourceConfig", "ValidateDataResourceConfig"),
    }
    methods |= dict.fromkeys(agreeable[PROTOCOL], lambda _: b"")

    def handler(method: Callable[[Fields], bytes]) -> Any:
        return grpc.unary_unary_rpc_method_handler(lambda request, _: method(parse(request)))

    server = grpc.server(ThreadPoolExecutor(32))
    handlers = {name: handler(method) for name, method in methods.items()}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(f"tfplugin{PROTOCOL}.Provider", handlers)])
    # Without this, OpenTofu waits two seconds for each process.
    shutdown = {"Shutdown": handler(lambda _: os._exit(0))}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("plugin.GRPCController", shutdown)])
    socket = Path(os.environ["TMPDIR"], f"plugin{os.getpid()}")
    server.add_insecure_port(f"unix:{socket}")
    server.start()
    print(f"1|{PROTOCOL}|unix|{socket}|grpc|", flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    serve()
