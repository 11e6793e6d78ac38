"""Runs the stock `openstack` command, without its seconds of imports each time.

Each command is the client's own `main` in a forked process, so no state passes between commands.
"""

from __future__ import annotations

import json
import os
import shlex
import signal
import sys
import tempfile
import traceback

from heatapi import Json
from openstackclient import shell

WAIT_LIMIT = 180


def run(line: str) -> tuple[int, str, str]:
    """The exit code, stdout and stderr of `openstack LINE`."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as out, tempfile.TemporaryFile("w+", encoding="utf-8") as err:
        sys.stdout.flush()
        if not (child := os.fork()):
            code = 1
            try:
                os.dup2(out.fileno(), 1)
                os.dup2(err.fileno(), 2)
                signal.alarm(WAIT_LIMIT)
                code = shell.main(shlex.split(line))
            except BaseException:  # noqa: BLE001 - the child must never return to its caller
                traceback.print_exc()
            finally:
                sys.stdout.flush()
                os._exit(code)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        out.seek(0)
        err.seek(0)
        return status, out.read(), err.read()


def says(line: str, code: int = 0) -> str:
    """All that a command prints. It has to exit with `code`."""
    status, out, err = run(line)
    assert status == code, f"`openstack {line}` exited with {status}:\n{out}{err}"
    return out + err


def shows(line: str) -> Json:
    """What a command that succeeds prints as JSON."""
    status, out, err = run(line + " -f json")
    assert status == 0, f"`openstack {line}` exited with {status}:\n{out}{err}"
    return json.loads(out)
