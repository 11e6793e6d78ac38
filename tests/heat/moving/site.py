"""A site that runs Heat, and then Settle at the same addresses."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import signal
import socket
import subprocess
import threading
from pathlib import Path

from heatapi import Json
from scenario.expect import expect, until

SERVERS = Path(__file__).parents[2] / "servers"
HOST = "127.0.0.1"


class Site:
    """Heat's state is in HEAT_PEER_DIR, and Settle's in `home`."""

    def __init__(self, binary: str, home: Path) -> None:
        self.binary, self.home = binary, home
        self.config = Path(os.environ["HEAT_PEER_DIR"]) / "etc/heat.conf.d"
        self.port = int(os.environ["HEAT_PEER_PORT"])
        self.url = f"http://{HOST}:{self.port}"
        self.environment_dir = home / "environment.d"
        self.server: subprocess.Popen[bytes] | None = None

    def peer(self, *args: str) -> str:
        environment = os.environ | {"HEAT_PEER_CLOUD": "1", "HEAT_PEER_NO_SLEEP": "1"}
        return subprocess.run([SERVERS / "heat-peer", *args], env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout

    def start_heat(self, convergence: bool) -> None:
        for folder in self.config, self.environment_dir:
            folder.mkdir(parents=True, exist_ok=True)
        (self.environment_dir / "site.yaml").write_text('resource_registry: {"Site::Password": "OS::Heat::RandomString"}\n')
        (self.config / "50-site.conf").write_text(
            f"[DEFAULT]\nconvergence_engine = {convergence}\nencrypt_parameters_and_properties = true\n"
            f"environment_dir = {self.environment_dir}\nperiodic_interval = 5\n"
            # Later versions generate no keys.
            "max_nova_api_microversion = 2.91\n"
        )
        if self.peer("engine-pids"):
            self.peer("down", "engine-1")
        self.peer("up")

    def kill_heat(self) -> None:
        for pid in self.peer("engine-pids").split():
            os.kill(int(pid), signal.SIGKILL)
        self.peer("down", "api", "api-cfn", "rabbitmq")

    def start(self, *args: object, output: int = subprocess.PIPE) -> subprocess.Popen[bytes]:
        """Starts a command of Settle's as Heat's service user."""
        exports = subprocess.run([SERVERS / "minicloud/minicloud", "env", "heat"], check=True, capture_output=True, text=True).stdout
        login = dict(word.split("=", 1) for word in shlex.split(exports) if "=" in word)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("OS_")}
        environment |= login | {"XDG_DATA_HOME": str(self.home)}
        return subprocess.Popen([self.binary, *map(str, args)], env=environment, stdout=output, stderr=output)

    def import_heat(self, *options: str) -> tuple[int, dict[str, Json], str]:
        """The exit status, what it says of each stack by id, and its messages."""
        command = self.start("import-heat", self.config, "--json", *options)
        out, err = command.communicate()
        return command.returncode, {it["id"]: it for it in map(json.loads, out.splitlines())}, err.decode()

    def start_settle(self) -> None:
        log = self.home / "serve.log"
        options = ["--listen", f"{HOST}:{self.port}", "--auth", "keystone", "--stack-user-domain", "heat"]
        with log.open("w") as file:
            server = self.server = self.start("serve", *options, "--environment-dir", self.environment_dir, output=file.fileno())
        until("Settle to listen", lambda: "listening on" in log.read_text() or server.poll() is not None, 60)
        expect(server.poll() is None, f"Settle did not start: {log.read_text()[-1000:]}")
        # Heat's CloudFormation API has a port of its own, which a site's load balancer would lead to Settle's.
        threading.Thread(target=forward, args=[socket.create_server((HOST, self.port + 5)), self.port], daemon=True).start()

    def stop(self) -> None:
        if self.server:
            self.server.terminate()
            self.server.wait()
        self.peer("down")


def forward(listener: socket.socket, port: int) -> None:
    def copy(source: socket.socket, target: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    with contextlib.suppress(OSError):
        while True:
            ends = listener.accept()[0], socket.create_connection((HOST, port))
            for pair in ends, ends[::-1]:
                threading.Thread(target=copy, args=pair, daemon=True).start()
