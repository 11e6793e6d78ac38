"""Takes a workload through its phases by Heat's REST API, times them, and checks the results.

The clock runs from the request until the stack is seen complete. The checks come after it has stopped.
"""

from __future__ import annotations

import http.client
import json
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from common import Json, until
from workloads import Workload

#: Heat's action in each phase, and the value of the knob.
PHASES = {"create": ("CREATE", "old"), "noop": ("UPDATE", "old"), "change": ("UPDATE", "new"), "delete": ("DELETE", "new")}
SHORTEST_POLL, LONGEST_POLL = 0.002, 0.5
CLIENTS = 8
WAIT_LIMIT = 900


class Wrong(Exception):
    """An operation has failed, or has given a wrong result."""


@dataclass(frozen=True)
class Target:
    """A service on loopback."""

    port: int
    project: str
    #: The CPU seconds that it and its database have used so far.
    cpu: Callable[[], float]
    headers: dict[str, str] = field(default_factory=dict)
    #: The CPU seconds that it uses in a second with nothing to do, if what follows a phase is to count.
    idle: float | None = None

    def next_second(self) -> float:
        """The CPU that it uses in the next second."""
        before = self.cpu()
        time.sleep(1)
        return self.cpu() - before

    def put_off(self) -> float:
        """The CPU above the idle rate in the next second, in which a database cleans up."""
        return 0 if self.idle is None else max(0, self.next_second() - self.idle)


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float


class Client:
    """One connection that is kept alive."""

    def __init__(self, target: Target) -> None:
        self.prefix = f"/v1/{target.project}"
        self.headers = {"Content-Type": "application/json", "Accept": "application/json"} | target.headers
        self.connection = http.client.HTTPConnection("127.0.0.1", target.port, timeout=WAIT_LIMIT)

    def reconnect(self) -> None:
        """The server may have dropped an idle connection."""
        self.connection.close()
        self.connection.connect()

    def call(self, method: str, path: str, body: bytes | None = None, *, missing_ok: bool = False) -> Json:
        self.connection.request(method, self.prefix + path, body, self.headers)
        response = self.connection.getresponse()
        data = response.read()
        if missing_ok and response.status == 404:
            return {}
        if response.status >= 300:
            raise Wrong(f"{method} {path}: HTTP {response.status}: {data[:300]!r}")
        return json.loads(data) if data.startswith(b"{") else {}


def poll_pause(waited: float, last_poll: float) -> float:
    """2% of the time waited, which bounds the error. Up to 10% where polls are costly, so that they do
    not slow down what they measure."""
    return min(max(waited * 0.02, min(last_poll * 10, waited * 0.1), SHORTEST_POLL), LONGEST_POLL)


class Stack:
    def __init__(self, client: Client, workload: Workload) -> None:
        self.client, self.workload = client, workload
        self.name, self.path = f"bench-{uuid.uuid4().hex[:12]}", ""

    def prepare(self, action: str, knob: str) -> Callable[[Client], None]:
        """Encodes a request now, and gives the function that sends it."""
        request = {"template": self.workload.template, "files": self.workload.files, "parameters": {"knob": knob}, "disable_rollback": True}
        body = json.dumps(request | ({"stack_name": self.name} if action == "CREATE" else {})).encode()

        def send(client: Client) -> None:
            if action == "CREATE":
                self.path = f"/stacks/{self.name}/{client.call('POST', '/stacks', body)['stack']['id']}"
            elif action == "UPDATE":
                client.call("PUT", self.path, body)
            else:
                client.call("DELETE", self.path)

        return send

    def wait(self, action: str, started: float) -> None:
        while (asked := time.perf_counter()) < started + WAIT_LIMIT:
            answer = self.client.call("GET", f"{self.path}?resolve_outputs=false", missing_ok=action == "DELETE")
            stack = answer["stack"] if answer else {"stack_status": "DELETE_COMPLETE"}
            if stack["stack_status"] == f"{action}_COMPLETE":
                return
            if stack["stack_status"].endswith("_FAILED"):
                raise Wrong(f"{stack['stack_status']}: {stack['stack_status_reason']}")
            now = time.perf_counter()
            time.sleep(poll_pause(now - started, now - asked))
        raise Wrong(f"{action} has not ended in {WAIT_LIMIT} s")

    def verify(self, action: str, knob: str) -> None:
        if action == "DELETE":
            # Heat says DELETE_COMPLETE a moment before it unlists the stack.
            until("the stack to be unlisted", lambda: not self.client.call("GET", f"/stacks?name={self.name}")["stacks"], 10)
            return
        stack = self.client.call("GET", self.path)["stack"]
        if stack["stack_status"] != f"{action}_COMPLETE" or (action == "UPDATE" and not stack["updated_time"]):
            raise Wrong(f"{action} is not on record: {stack['stack_status']}")
        outputs = {output["output_key"]: output["output_value"] for output in stack["outputs"]}
        if outputs != (expected := {"result": self.workload.expected(knob)}):
            raise Wrong(f"the outputs are {outputs!s:.200}, not {expected!s:.200}")
        states = [it["resource_status"] for it in self.client.call("GET", f"{self.path}/resources?nested_depth=2")["resources"]]
        if len(states) != self.workload.resources or not set(states) <= {"CREATE_COMPLETE", "UPDATE_COMPLETE"}:
            raise Wrong(f"{len(states)} resources of {self.workload.resources}, which are {set(states)}")


class Run:
    """The stacks of one workload. All clients send requests at once, and the first polls and verifies."""

    def __init__(self, target: Target, workload: Workload) -> None:
        self.target = target
        self.clients = [Client(target) for _ in range(min(CLIENTS, workload.stacks))]
        self.stacks = [Stack(self.clients[0], workload) for _ in range(workload.stacks)]

    def time(self, action: str, knob: str) -> Cost:
        senders = [stack.prepare(action, knob) for stack in self.stacks]
        for client in self.clients:
            client.reconnect()

        def send_share(index: int) -> float:
            started = time.perf_counter()
            for send in senders[index :: len(self.clients)]:
                send(self.clients[index])
            return started

        before = self.target.cpu()
        with ThreadPoolExecutor(len(self.clients)) as pool:
            started = min(pool.map(send_share, range(len(self.clients))))
        for stack in self.stacks:
            stack.wait(action, started)
        return Cost(time.perf_counter() - started, self.target.cpu() - before + self.target.put_off())

    def verify(self, action: str, knob: str) -> None:
        self.clients[0].reconnect()
        for stack in self.stacks:
            stack.verify(action, knob)

    def phase(self, name: str) -> Cost:
        cost = self.time(*PHASES[name])
        self.verify(*PHASES[name])
        return cost


def life(target: Target, workload: Workload) -> dict[str, Cost]:
    """The cost of each phase."""
    run = Run(target, workload)
    return {name: run.phase(name) for name in PHASES}
