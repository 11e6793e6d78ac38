"""Run examples/python as its README says, and check that it prints what the README shows."""

from __future__ import annotations

import argparse
import contextlib
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = (ROOT / "examples/python/README.md").read_text(encoding="utf-8")
SHOWN = README.split("$ python create_stack.py demo stack.yaml\n")[1].split("```")[0]


class Relay:
    """Passes TCP connections on to the server, until they are cut."""

    def __init__(self, server: str) -> None:
        host, _, port = server.rpartition(":")
        self.server = host, int(port)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.ends: list[socket.socket] = []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            near, far = self.listener.accept()[0], socket.create_connection(self.server)
            self.ends += [near, far]
            for pair in ((near, far), (far, near)):
                threading.Thread(target=self.copy, args=pair, daemon=True).start()

    @staticmethod
    def copy(source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)

    def cut(self) -> None:
        for end in list(self.ends):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def start(folder: Path, server: str, name: str, template: str = "stack.yaml") -> subprocess.Popen[str]:
    command = ["timeout", "120", sys.executable, "create_stack.py", name, template, "--server", server]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def it_prints_what_the_readme_shows(folder: Path, server: str) -> None:
    client = start(folder, server, "demo")
    out, err = client.communicate()
    assert (client.returncode, out) == (0, SHOWN), out + err


def a_broken_stream_loses_and_repeats_nothing(folder: Path, server: str) -> None:
    relay = Relay(server)
    client = start(folder, relay.address, "again")
    assert client.stdout and client.stderr
    out = client.stdout.readline()
    relay.cut()
    out += client.stdout.read()
    err = client.stderr.read()
    assert (client.wait(), out) == (0, SHOWN.replace("demo", "again")), out + err
    assert "trying again" in err, "the stream never broke"


def a_failed_stack_ends_it_with_the_reason(folder: Path, server: str) -> None:
    text = (folder / "stack.yaml").read_text(encoding="utf-8")
    (folder / "failing.yaml").write_text(text.replace("wait_secs: 1", "fail: true"), encoding="utf-8")
    client = start(folder, server, "failing", "failing.yaml")
    out, err = client.communicate()
    assert client.returncode == 1 and out.endswith("failing CREATE_FAILED\n") and "resources.first" in err, out + err


def a_refusal_is_not_retried(folder: Path, server: str) -> None:
    client = start(folder, server, "9 lives")
    _, err = client.communicate()
    assert client.returncode == 1 and err.startswith("INVALID_ARGUMENT: "), err


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", required=True, metavar="HOST:PORT")
    args = parser.parse_args()
    tests = [
        it_prints_what_the_readme_shows,
        a_broken_stream_loses_and_repeats_nothing,
        a_failed_stack_ends_it_with_the_reason,
        a_refusal_is_not_retried,
    ]
    failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "examples/python")
        shutil.copytree(ROOT / "examples/python", folder, ignore=shutil.ignore_patterns(".venv", "settle"))
        shutil.copytree(ROOT / "proto", Path(scratch, "proto"))
        (generate,) = re.findall(r"^python (-m grpc_tools\.protoc .*)$", README, flags=re.MULTILINE)
        subprocess.run(["sh", "-c", f'"$0" {generate}', sys.executable], cwd=folder, check=True)
        for test in tests:
            try:
                test(folder, args.server)
                print("ok", test.__name__)
            except AssertionError:
                failed += 1
                print("FAILED", test.__name__, traceback.format_exc(), sep="\n")
    print(f"{len(tests) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
