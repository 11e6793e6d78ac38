"""Every notification reaches oslo.messaging's listener, whatever stops on the way.

Usage: delivery.py SETTLE BROKER_PORT
"""

import contextlib
import logging
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import oslo_messaging
from oslo_config import cfg

# Debian's wrapper in /usr/sbin switches to the system account and its data.
RABBITMQ_SERVER = "/usr/lib/rabbitmq/bin/rabbitmq-server"
PASSWORD = "swordfish"
# Only a check that has failed waits this long.
WAIT_SECONDS = 180
TEMPLATE = """\
heat_template_version: 2021-04-16
description: Billed by the hour
parameters:
  fail: {type: boolean, default: false}
resources:
  thing: {type: OS::Heat::TestResource, properties: {fail: {get_param: fail}}}
"""
HEATS_KEYS = {
    "create_at",
    "description",
    "stack_identity",
    "stack_name",
    "state",
    "state_reason",
    "tags",
    "tenant_id",
    "updated_at",
    "user_id",
    "user_identity",
    "username",
}
CREATED = ["create.start", "create.end"]


def until(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)


class Process:
    """A server that leads its own process group, and that can be started again."""

    def __init__(self, log: Path, words: list[str], variables: dict[str, str]) -> None:
        self.log, self.words = log, words
        self.variables = {"PATH": os.environ["PATH"], "HOME": str(log.parent), **variables}
        self.child: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.child = subprocess.Popen(
                self.words,
                env=self.variables,
                cwd=self.log.parent,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def send(self, number: signal.Signals) -> None:
        assert self.child
        os.killpg(self.child.pid, number)

    def kill(self) -> None:
        if self.child:
            with contextlib.suppress(ProcessLookupError):
                self.send(signal.SIGKILL)
            self.child.wait()
            self.child = None

    def require_running(self) -> None:
        assert self.child and self.child.poll() is None, self.log.read_text()


class Broker(Process):
    def __init__(self, folder: Path, port: int) -> None:
        self.port, self.url = port, f"rabbit://settle:{PASSWORD}@127.0.0.1:{port}/"
        self.tls_url, self.certificate = self.url.replace(f":{port}/", f":{port + 3}/"), folder / "cert.pem"
        request = (
            "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem"
            " -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
        )
        subprocess.run(request.split(), cwd=folder, capture_output=True, check=True)
        settings = {
            "listeners.tcp.1": f"127.0.0.1:{port}",
            "listeners.ssl.1": f"127.0.0.1:{port + 3}",
            "ssl_options.certfile": self.certificate,
            "ssl_options.keyfile": folder / "key.pem",
            "ssl_options.verify": "verify_none",
            "default_user": "settle",
            "default_pass": PASSWORD,
        }
        (folder / "rabbitmq.conf").write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))
        # Erlang's defaults listen on every interface, and start an epmd that outlives the broker.
        node = "notifications@localhost"
        variables = {
            "ERL_ZFLAGS": "-start_epmd false -dist_listen false -kernel inet_dist_use_interface {127,0,0,1}",
            "ERL_EPMD_PORT": str(port + 2),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": f"-sname {node} -dist_listen true -erl_epmd_port {port + 1}",
            "RABBITMQ_NODENAME": node,
            "RABBITMQ_CONF_ENV_FILE": str(folder / "rabbitmq-env.conf"),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(folder / "advanced.config"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "enabled_plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "rabbitmq"),
            "RABBITMQ_LOG_BASE": str(folder),
            "RABBITMQ_LOGS": "-",
        }
        super().__init__(folder / "broker.log", [RABBITMQ_SERVER], variables)

    def require_free_ports(self) -> None:
        for port in range(self.port, self.port + 4):
            socket.create_server(("127.0.0.1", port)).close()

    def start(self) -> None:
        self.log.write_text("")
        super().start()

        def is_ready() -> bool:
            self.require_running()
            return "Server startup complete" in self.log.read_text()

        until("RabbitMQ", is_ready)


class Settle(Process):
    def __init__(self, folder: Path, binary: str, url: str) -> None:
        self.database = folder / "settle.db"
        variables = {"SETTLE_DATABASE": f"sqlite://{self.database}", "SETTLE_NOTIFY_URL": url}
        words = [binary, "serve", "--listen", "127.0.0.1:0", "--log-level", "debug"]
        super().__init__(folder / "settle.log", words, variables)
        self.url = ""
        (folder / "stack.yaml").write_text(TEMPLATE)

    def start(self) -> None:
        self.log.touch()
        before = self.log.read_text().count("listening on ")
        super().start()

        def is_ready() -> bool:
            self.require_running()
            return self.log.read_text().count("listening on ") > before

        until("Settle", is_ready)
        self.url = self.log.read_text().rsplit("listening on ", 1)[1].split()[0]

    def run(self, words: str, status: int = 0) -> None:
        ran = subprocess.run(
            [self.words[0], *words.split(), "--server", self.url],
            env={},
            cwd=self.log.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=WAIT_SECONDS,
            check=False,
        )
        assert ran.returncode == status, ran

    def unsent(self) -> int:
        with contextlib.closing(sqlite3.connect(self.database, timeout=WAIT_SECONDS)) as database:
            return int(database.execute("SELECT count(*) FROM entries").fetchone()[0])


@dataclass
class Notification:
    priority: str
    context: dict[str, Any]
    publisher: str
    event_type: str
    payload: dict[str, Any]
    metadata: dict[str, str]


class Listener:
    """Reads a topic of Heat's exchange, as Ceilometer does."""

    def __init__(self, url: str, topic: str) -> None:
        self.received: dict[str, Notification] = {}
        transport = oslo_messaging.get_notification_transport(cfg.CONF, url)
        targets = [oslo_messaging.Target(exchange="heat", topic=topic)]
        self.server = oslo_messaging.get_notification_listener(transport, targets, [self], executor="threading")
        self.server.start(override_pool_size=1)

    def info(self, *parts: Any) -> None:
        self.keep(Notification("info", *parts))

    def error(self, *parts: Any) -> None:
        self.keep(Notification("error", *parts))

    def keep(self, notification: Notification) -> None:
        self.received.setdefault(notification.metadata["message_id"], notification)

    def of(self, stack: str) -> list[Notification]:
        """By time, since each priority has its own queue."""
        found = [it for it in list(self.received.values()) if it.payload["stack_name"] == stack]
        return sorted(found, key=lambda it: it.metadata["timestamp"])

    def expect(self, stack: str, events: list[str]) -> list[Notification]:
        until(f"the notifications of {stack}", lambda: len(self.of(stack)) >= len(events))
        seen = [it.event_type for it in self.of(stack)]
        assert seen == [f"orchestration.stack.{it}" for it in events], seen
        return self.of(stack)

    def stop(self) -> None:
        self.server.stop()
        self.server.wait()


def before_any_broker(settle: Settle, broker: Broker) -> None:
    """A stack's whole life, and a crash, before the broker or the listener has ever run."""
    settle.start()
    settle.run("up stack.yaml --name early")
    settle.run("up stack.yaml --name early -p fail=true", status=1)
    settle.run("down early")
    settle.kill()
    assert settle.unsent() == 6
    broker.start()
    settle.start()
    until("the broker to take them", lambda: not settle.unsent())


def in_heats_form(listener: Listener) -> None:
    life = [*CREATED, "update.start", "update.error", "delete.start", "delete.end"]
    for it in listener.expect("early", life):
        assert it.payload.keys() == HEATS_KEYS, it
        assert it.priority == ("error" if it.event_type.endswith(".error") else "info"), it
        assert it.publisher.startswith("orchestration."), it
        assert it.payload["description"] == "Billed by the hour", it
        assert it.payload["tenant_id"] == it.context["project_id"] == "default", it
        assert it.context["request_id"], it
        time.strptime(it.metadata["timestamp"], "%Y-%m-%d %H:%M:%S.%f")
        time.strptime(it.payload["create_at"], "%Y-%m-%dT%H:%M:%SZ")


def killed_while_sending(settle: Settle, broker: Broker, listener: Listener) -> None:
    """The broker hangs while stacks are made, and Settle is killed as it catches up."""
    names, before = [f"backlog{number}" for number in range(30)], len(listener.received)
    broker.send(signal.SIGSTOP)
    for name in names:
        settle.run(f"up stack.yaml --name {name}")
    broker.send(signal.SIGCONT)
    # The first may have been on its way all along.
    until("the backlog to move", lambda: len(listener.received) > before + 1)
    settle.kill()
    print(f"  killed with {settle.unsent()} unsent, and {len(listener.received) - before} of 60 received")
    settle.start()
    for name in names:
        listener.expect(name, CREATED)
    until("the last to be confirmed", lambda: not settle.unsent())


def broker_killed(settle: Settle, broker: Broker, listener: Listener) -> None:
    """It comes back without its exchange and queues."""
    broker.kill()
    settle.run("up stack.yaml --name meanwhile")
    broker.start()
    listener.expect("meanwhile", CREATED)


def refused_and_then_another_topic(settle: Settle, broker: Broker, listener: Listener) -> None:
    """The second host has the right password, over TLS. The listener has made the queues, and not as durable."""
    wrong = broker.url.replace(PASSWORD, PASSWORD * 2)
    settle.kill()
    settle.variables["SETTLE_NOTIFY_URL"] = wrong
    settle.start()
    failures = settle.log.read_text().count("notifications are kept")
    settle.run("up stack.yaml --name refused")
    until("a warning", lambda: settle.log.read_text().count("notifications are kept") > failures)
    settle.kill()
    both = broker.tls_url.replace(PASSWORD, PASSWORD * 2).rstrip("/") + broker.tls_url.replace("rabbit://", ",")
    settle.variables["SETTLE_CA_FILE"] = str(broker.certificate)
    settle.variables["SETTLE_NOTIFY_URL"] = f"{both}?topic=billing&durable=true&ssl=true"
    settle.start()
    listener.expect("refused", CREATED)
    assert PASSWORD not in settle.log.read_text()


def main(binary: str, port: str) -> None:
    # The listener logs each of the outages that it is put through.
    logging.disable(logging.ERROR)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    cfg.CONF([], default_config_files=[], default_config_dirs=[])
    with contextlib.ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        broker = Broker(folder, int(port))
        broker.require_free_ports()
        settle = Settle(folder, binary, broker.url)
        cleanup.callback(broker.kill)
        cleanup.callback(settle.kill)
        try:
            print("no broker, and then a crash")
            before_any_broker(settle, broker)
            listener = Listener(broker.url, "notifications")
            in_heats_form(listener)
            print("a broker that hangs, and a crash while sending")
            killed_while_sending(settle, broker, listener)
            print("a broker that is killed")
            broker_killed(settle, broker, listener)
            listener.stop()
            print("a wrong password, a second host, TLS and another topic")
            listener = Listener(broker.url, "billing")
            refused_and_then_another_topic(settle, broker, listener)
            listener.stop()
        except AssertionError:
            print(*settle.log.read_text().splitlines()[-30:], sep="\n", file=sys.stderr)
            raise
    print("passed")


if __name__ == "__main__":
    main(*sys.argv[1:])
