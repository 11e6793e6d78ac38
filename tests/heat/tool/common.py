"""What the tools' scenarios share: a folder to work in, and a look at the stack from the side."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from heatapi import Json
from scenario.cloud import Cloud
from scenario.expect import WAIT_LIMIT, expect, same

TEMPLATES = Path(__file__).with_name("templates")
MASK = "******"


@contextlib.contextmanager
def workplace() -> Iterator[Path]:
    """A folder with the templates, which is also the tool's home, so that no settings of the user's count."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(shutil.copytree(TEMPLATES, folder, dirs_exist_ok=True))


def run(cloud: Cloud, folder: Path, command: list[str | Path], variables: dict[str, str], code: int = 0) -> str:
    """What a tool prints when the project's user runs it. It has to exit with `code`."""
    login = {name: value for name, value in os.environ.items() if name.startswith("OS_")}
    login |= {"OS_USERNAME": cloud.login.token["user"]["name"], "OS_PROJECT_NAME": cloud.login.token["project"]["name"]}
    variables = variables | login | {"HOME": str(folder), "PATH": os.defpath, "LC_ALL": "C.UTF-8"}
    done = subprocess.run(
        command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=WAIT_LIMIT, check=False
    )
    said = done.stdout + done.stderr
    expect(done.returncode == code, f"`{' '.join(map(str, command))}` exited with {done.returncode}, not {code}:\n{said[-4000:]}")
    return said if code else done.stdout


def ends(cloud: Cloud, name: str, status: str) -> Json:
    """The stack, once it rests in this status, with its outputs as a map."""
    stack = cloud.heat.settle(f"/stacks/{name}", timeout=WAIT_LIMIT)
    same(f"the stack's status ({stack['stack_status_reason']})", stack["stack_status"], status)
    return stack | {"outputs": {output["output_key"]: output["output_value"] for output in stack["outputs"]}}


def holds(text: str, *parts: str) -> None:
    for part in parts:
        expect(part in text, f"{part!r} is not in: {text[-3000:]}")
