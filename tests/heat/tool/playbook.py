"""Ansible's `openstack.cloud.stack` and `stack_info`. The playbooks make their own assertions."""

from __future__ import annotations

import sys
from pathlib import Path

from scenario.cloud import Cloud

from .common import holds, run, workplace


def play(playbook: str, cloud: Cloud) -> None:
    with workplace() as folder:
        command: list[str | Path] = [Path(sys.executable).with_name("ansible-playbook"), "--inventory", "localhost,"]
        command += ["--connection", "local", playbook]
        variables = {"ANSIBLE_PYTHON_INTERPRETER": sys.executable, "ANSIBLE_REMOTE_TEMP": str(folder)}
        holds(run(cloud, folder, command, variables), "failed=0")
