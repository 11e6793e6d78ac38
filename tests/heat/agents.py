"""Have the stock os-collect-config and heat-agents run a real script, each in a scratch folder.

The server and its deployment are placed in four ways among nested stacks, with a different
transport each time. A wait condition is signalled by running its handle's own `curl_cli`.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import shlex
import signal
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from heatapi import Api, Json, Refused
from scenario.cloud import Stack
from scenario.expect import Wrong, expect, same, until

AGENTS = "heat-agents==13.0.0"
VENV = Path(sys.prefix)
SOURCE = VENV / "heat_agents-13.0.0"
PROGRAMS = {
    "55-heat-config": "heat-config/os-refresh-config/configure.d/55-heat-config",
    "notify": "heat-config/bin/heat-config-notify",
    "hooks/script": "heat-config-script/install.d/hook-script.py",
}
# As root it would also log to /var/log.
APPLY = (
    "import logging, sys; logging.FileHandler = lambda path: logging.NullHandler();"
    "from os_apply_config.apply_config import main; sys.exit(main())"
)
FILES = {p.name: p.read_text(encoding="utf-8") for p in (Path(__file__).parent / "guest-agents/templates").iterdir()}
PLACEMENTS: dict[str, dict[str, str]] = {
    "in-root": {},
    "in-child": {"polling": "POLL_SERVER_HEAT", "signalling": "HEAT_SIGNAL"},
    "in-child-and-root": {"polling": "POLL_TEMP_URL", "signalling": "TEMP_URL_SIGNAL"},
    "in-siblings": {"polling": "ZAQAR_MESSAGE", "signalling": "ZAQAR_SIGNAL"},
}
WAIT = """
heat_template_version: 2021-04-16
resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  wait: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 120, count: 2}}
outputs:
  data: {value: {get_attr: [wait, data]}}
"""


def install() -> None:
    if not SOURCE.exists():
        with tempfile.TemporaryDirectory() as folder:
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
            subprocess.run([*pip, "--no-deps", "--no-binary", "heat-agents", "--dest", folder, AGENTS], check=True)
            with tarfile.open(next(Path(folder).iterdir())) as archive:
                archive.extractall(VENV)


def script(path: Path, *commands: list[object]) -> None:
    path.parent.mkdir(exist_ok=True)
    lines = (shlex.join(map(str, command)) + ' "$@"' for command in commands)
    path.write_text("\n".join(["#!/bin/sh -e", *lines, ""]))
    path.chmod(0o700)


@contextlib.contextmanager
def guest(home: Path, settings: Json, interval: int = 1) -> Iterator[None]:
    """Runs the agents with a server's `os-collect-config` settings. They keep all their files under `home`."""
    (collector,) = (name for name in settings["collectors"] if name in ("request", "cfn", "heat", "zaqar"))
    options = {name: value for name, value in settings[collector].items() if value is not None}
    url = options.get("metadata_url") or options["auth_url"]
    expect(url.startswith("http://127.0.0.1:"), "the guest's URL is not on loopback")
    for name, source in PROGRAMS.items():
        script(home / name, [sys.executable, SOURCE / source])
    apply: list[object] = [sys.executable, "-c", APPLY, "--templates", SOURCE / "heat-config/os-apply-config"]
    apply += ["--output", home, "--os-config-files", home / "cache/os_config_files.json"]
    script(home / "refresh", [*apply, "--fallback-metadata", home / "none"], [home / "55-heat-config"])
    (home / "agent.conf").write_text(f"[{collector}]\n" + "".join(f"{name} = {str(value).replace('$', '$$')}\n" for name, value in options.items()))
    paths = {
        "HEAT_CONFIG_HOOKS": "hooks",
        "HEAT_CONFIG_DEPLOYED": "deployed",
        "HEAT_CONFIG_DEPLOYED_OLD": "deployed",
        "HEAT_CONFIG_NOTIFY": "notify",
        "HEAT_SHELL_CONFIG": "var/run/heat-config/heat-config",
        "HEAT_SCRIPT_WORKING": "working",
        "HEAT_SCRIPT_OUTPUTS": "outputs",
        "GREETED": "greeted",
    }
    command: list[object] = [VENV / "bin/os-collect-config", "--config-file", home / "agent.conf"]
    command += ["--cachedir", home / "cache", "--backup-cachedir", home / "cache.old"]
    # The collector is named, since one of the default ones would call a cloud's metadata address.
    command += ["--polling-interval", interval, "--command", home / "refresh", collector]
    environment = os.environ | {name: str(home / path) for name, path in paths.items()}
    with (home / "log").open("w") as log:
        agent = subprocess.Popen(list(map(str, command)), env=environment, stdout=log, stderr=log, start_new_session=True)
    try:
        yield
    except (Wrong, TimeoutError) as error:
        raise Wrong(f"{error}\n{(home / 'log').read_text()[-3000:]}") from None
    finally:
        os.killpg(agent.pid, signal.SIGKILL)
        agent.wait()


def made(api: Api, stack: str, kind: str) -> str:
    """The path of the tree's one resource of this type, once it is complete."""
    query = f"{stack}/resources?nested_depth=2&type={kind}&status=COMPLETE&action=CREATE"
    (resource,) = until(f"a {kind}", lambda: api.call("GET", query)["resources"], 60)
    return Stack.path_of(resource)


def outputs(api: Api, path: str) -> dict[str, Json]:
    stack = api.settle(path, timeout=180)
    same("the stack's state", stack["stack_status_reason"], "Stack CREATE completed successfully")
    return {output["output_key"]: output["output_value"] for output in stack["outputs"]}


def place(name: str, api: Api) -> None:
    environment = {"parameter_defaults": PLACEMENTS[name]}
    stack = api.create(name, template=FILES[f"{name}.yaml"], files=FILES, environment=environment)
    metadata = api.call("GET", made(api, stack, "OS::Heat::DeployedServer") + "/metadata")["metadata"]
    greeted = ["one", "two"] if name == "in-child-and-root" else ["one"]
    with tempfile.TemporaryDirectory() as home, guest(Path(home), metadata["os-collect-config"]):
        answers = outputs(api, stack)
        for who in greeted:
            same(f"the answer for {who}", answers[who], [f"hello {who}", f"greeting {who} ✓\n", "no news\n", 0])
        same("who was greeted", Path(home, "greeted").read_text().split(), greeted)
    same("the state after a delete", api.delete(stack), "DELETE_COMPLETE")


def curl(api: Api) -> None:
    stack = api.create("curl", template=WAIT)
    command = api.call("GET", made(api, stack, "OS::Heat::WaitConditionHandle"))["resource"]["attributes"]["curl_cli"]
    expect(command.split()[-1].startswith("http://127.0.0.1:"), "the handle's URL is not on loopback")
    for rest in """--data-binary '{"status": "SUCCESS", "id": "web", "data": "up"}'""", "":
        subprocess.run(["sh", "-c", f"{command} {rest}"], check=True, capture_output=True)
    same("the signals' data", outputs(api, stack)["data"], '{"web": "up", "2": null}')
    same("the state after a delete", api.delete(stack), "DELETE_COMPLETE")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", help="http://127.0.0.1:PORT/v1/PROJECT")
    parser.add_argument("--install", action="store_true", help="only fetch the hooks")
    args = parser.parse_args()
    if args.install:
        install()
        return 0
    checks: dict[str, Callable[[Api], None]] = {name: partial(place, name) for name in PLACEMENTS}
    checks["curl_cli"] = curl

    def passes(name: str) -> bool:
        try:
            checks[name](Api(args.url))
        except (Wrong, Refused, OSError, subprocess.CalledProcessError) as error:
            print(f"FAIL {name}: {error}", flush=True)
            return False
        print(f"ok   {name}", flush=True)
        return True

    with ThreadPoolExecutor(len(checks)) as pool:
        results = list(pool.map(passes, checks))
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
