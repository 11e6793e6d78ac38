"""Users who create, update and delete stacks without rest, and check every outcome."""

from __future__ import annotations

import random
import threading
import time
from collections import Counter
from functools import partial

from caller import Client
from common import Json, background
from ledger import Ledger

#: Far more than any run of faults can delay an operation, and far less than its timeout.
STUCK_AFTER = 420

KINDS = "stuck", "failed", "duplicated", "leaked", "out of order", "lost"


class Wrong(Exception):
    """Its arguments are one of KINDS, and the details."""


def network(owner: str, label: str, value: int, uses: list[Json], zone: str = "a") -> Json:
    specs = {"owner": owner, "label": label, "value": value, "uses": uses}
    return {"type": "OS::Neutron::Net", "properties": {"value_specs": specs, "availability_zone_hints": [zone]}}


def template(resources: Json, description: str = "") -> Json:
    return {"heat_template_version": "2021-04-16", "description": description, "resources": resources}


def draw(rng: random.Random, owner: str, version: int) -> tuple[Json, dict[str, int]]:
    """A request, and the label and value of each network that it asks for."""
    wanted: dict[str, int] = {}

    def graph(names: str) -> Json:
        resources: Json = {}
        for name in rng.sample(names, rng.randint(1, len(names))):
            value, uses = rng.randrange(2), [{"get_resource": used} for used in resources if rng.random() < 0.6]
            resources[name] = network(owner, name, value, uses, zone=rng.choice("aaab"))
            wanted[name] = value
        return resources

    resources, files = graph("abcd"), {}
    if rng.random() < 0.4:
        files["inner.yaml"], resources["inner"] = template(graph("xy")), {"type": "inner.yaml"}
    return {"template": template(resources), "files": files, "tags": f"v{version}"}, wanted


class Load:
    def __init__(self, ports: list[int], ledger: Ledger, users: int, seed: int) -> None:
        self.ports, self.ledger = ports, ledger
        self.operations: Counter[int] = Counter()
        self.problems: list[tuple[str, str]] = []
        self.ending = threading.Event()
        self.users = [background(partial(self.work, user, random.Random(f"{seed} {user}"))) for user in range(users)]

    def work(self, user: int, rng: random.Random) -> None:
        client, count = Client(self.ports), 0
        while not self.ending.is_set():
            count += 1
            name = f"u{user}-{count}"
            try:
                self.life(client, rng, user, name)
            except Wrong as wrong:
                self.problems.append((wrong.args[0], f"{name}: {wrong.args[1]}"))
            except Exception as error:  # noqa: BLE001 - a user who dies unheard would pass for a content one
                self.problems.append(("failed", f"{name}: {error!r}"))

    def life(self, client: Client, rng: random.Random, user: int, name: str) -> None:
        request, wanted = draw(rng, name, 0)
        status, reply = client.call("POST", "/stacks", {"stack_name": name, **request})
        if status == 409 and client.repeated:
            status, reply = 201, {"stack": client.call("GET", f"/stacks?name={name}")[1]["stacks"][0]}
        self.acknowledged(user, status, 201, reply)
        path, action, version = f"/stacks/{name}/{reply['stack']['id']}", "CREATE", 0
        while True:
            # Some operations are taken over from while they run.
            self.state(client, path, action, version)
            if rng.random() < 0.8:
                self.completes(client, path, action, version)
                self.holds(name, wanted)
            if rng.random() < 0.3 or self.ending.is_set():
                break
            action, version = "UPDATE", version + 1
            request, wanted = draw(rng, name, version)
            status, reply = client.call("PUT", path, request)
            self.acknowledged(user, status, 202, reply)
        status, reply = client.call("DELETE", path)
        self.acknowledged(user, 204 if status == 404 and client.repeated else status, 204, reply)
        self.completes(client, path, "DELETE", version)
        self.holds(name, {})

    def acknowledged(self, user: int, status: int, expected: int, reply: Json) -> None:
        if status != expected:
            raise Wrong("lost" if status == 404 else "failed", f"the answer is {status}: {reply}")
        self.operations[user] += 1

    def state(self, client: Client, path: str, action: str, version: int) -> str:
        """The stack's state, which must be that of the operation that was last acknowledged."""
        status, reply = client.call("GET", path + "?resolve_outputs=false")
        if status != 200:
            raise Wrong("lost" if status == 404 else "failed", f"a read is answered {status}: {reply}")
        state, tags = str(reply["stack"]["stack_status"]), reply["stack"]["tags"]
        if not state.startswith(action) or tags != [f"v{version}"]:
            raise Wrong("lost", f"it is {state} at {tags}, after {action} {version} was acknowledged")
        if state.endswith("FAILED"):
            raise Wrong("failed", reply["stack"]["stack_status_reason"])
        return state

    def completes(self, client: Client, path: str, action: str, version: int) -> None:
        began = time.monotonic()
        while (waited := time.monotonic() - began) < STUCK_AFTER:
            time.sleep(min(0.3 + waited / 3, 1))
            if self.state(client, path, action, version).endswith("COMPLETE"):
                return
        raise Wrong("stuck", f"{action} {version}")

    def holds(self, name: str, wanted: dict[str, int]) -> None:
        """A late create's duplicate may wait for a later orphan check, and `finish` counts those that stay."""
        found = self.ledger.owned(name)
        for label, count in Counter(it["label"] for it in found if not it["made_late"]).items():
            if count > (label in wanted) and not any(it["made_late"] and it["label"] == label for it in found):
                raise Wrong("duplicated" if label in wanted else "leaked", f"{count} of {label} beside {wanted}")
        for label, value in wanted.items():
            if not any(it["label"] == label and (it["value"] == value or it["late"]) for it in found):
                raise Wrong("lost", f"it is complete without {label} = {value}")

    def finish(self) -> dict[str, list[str]]:
        """Lets the users delete their stacks, and gives all that went wrong, by kind."""
        self.ending.set()
        for user in self.users:
            user.join()
        # The last orphan check comes ten minutes after a delete.
        deadline = time.monotonic() + (0 if self.problems else 720)
        while self.ledger.networks and time.monotonic() < deadline:
            time.sleep(1)
        wrong = {kind: [text for of, text in self.problems if of == kind] for kind in KINDS}
        wrong["duplicated"] += self.ledger.duplicated
        wrong["out of order"] += self.ledger.out_of_order
        wrong["leaked"] += [f"{it['owner']}: {it['label']}" for it in self.ledger.networks.values()]
        return wrong


def judge(wrong: dict[str, list[str]]) -> None:
    """Prints the count of each kind, and fails unless all are zero."""
    print("  " + ", ".join(f"{len(found)} {kind}" for kind, found in wrong.items()), flush=True)
    for kind, found in wrong.items():
        for text in found[:8]:
            print(f"  {kind}: {text[:500]}")
    if any(wrong.values()):
        raise SystemExit(1)
