"""Create a stack over gRPC, follow its events until it is settled, and print its outputs."""

from __future__ import annotations

import argparse
import os
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import grpc
from settle.v1 import orchestration_pb2 as api
from settle.v1 import orchestration_pb2_grpc, stack_pb2

# How long the service may be away before we give up.
PATIENCE_SECONDS = 30


def retry_or_raise(error: grpc.RpcError, since: float) -> None:
    """Pause if the call is worth repeating, and raise its error if not."""
    if error.code() != grpc.StatusCode.UNAVAILABLE or time.monotonic() - since > PATIENCE_SECONDS:
        raise error
    print("the service is unavailable; trying again", file=sys.stderr)
    time.sleep(0.5)


class Client:
    """One project's stacks."""

    def __init__(self, channel: grpc.Channel, project: str, token: str | None) -> None:
        self.stub = orchestration_pb2_grpc.OrchestrationStub(channel)
        self.project = project
        self.metadata = [("x-auth-token", token)] if token else []

    def call(self, method: Callable[..., Any], request: Any) -> Any:
        since = time.monotonic()
        while True:
            try:
                return method(request, metadata=self.metadata)
            except grpc.RpcError as error:
                retry_or_raise(error, since)

    def create(self, name: str, definition: stack_pb2.Definition) -> stack_pb2.Operation:
        # The request id makes a repeated call take effect once.
        request = api.CreateStackRequest(
            project=self.project, name=name, definition=definition, request_id=str(uuid.uuid4())
        )
        return self.call(self.stub.CreateStack, request).operation

    def follow(self, operation: stack_pb2.Operation) -> Iterator[stack_pb2.Event]:
        """Yield each of the operation's events once, however often the stream breaks."""
        request = api.WatchEventsRequest(
            project=self.project, stack=operation.stack.id, cursor=operation.cursor, until_settled=True
        )
        broken_since = None
        while True:
            try:
                for response in self.stub.WatchEvents(request, metadata=self.metadata):
                    broken_since = None
                    for event in response.events:
                        request.cursor = event.cursor
                        yield event
                return
            except grpc.RpcError as error:
                broken_since = broken_since or time.monotonic()
                retry_or_raise(error, broken_since)

    def stack(self, stack_id: str) -> stack_pb2.Stack:
        return self.call(self.stub.GetStack, api.GetStackRequest(project=self.project, stack=stack_id)).stack

    def outputs(self, stack_id: str) -> Iterator[stack_pb2.Output]:
        request = api.ListOutputsRequest(project=self.project, stack=stack_id)
        while True:
            page = self.call(self.stub.ListOutputs, request)
            yield from page.outputs
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token


def label(state: stack_pb2.State) -> str:
    action, status = stack_pb2.Action.Name(state.action), stack_pb2.Status.Name(state.status)
    return f"{action.removeprefix('ACTION_')}_{status.removeprefix('STATUS_')}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("template", type=Path)
    parser.add_argument("--server", default="127.0.0.1:8004", metavar="HOST:PORT")
    parser.add_argument("--project", default="")
    parser.add_argument("--tls", action="store_true")
    args = parser.parse_args()
    template = stack_pb2.Document(name=args.template.name, text=args.template.read_text(encoding="utf-8"))

    if args.tls:
        channel = grpc.secure_channel(args.server, grpc.ssl_channel_credentials())
    else:
        channel = grpc.insecure_channel(args.server)
    with channel:
        client = Client(channel, args.project, os.environ.get("OS_TOKEN"))
        operation = client.create(args.name, stack_pb2.Definition(template=template))
        for event in client.follow(operation):
            print(event.resource_name or args.name, label(event.state), flush=True)
        state = client.stack(operation.stack.id).state
        if label(state) != "CREATE_COMPLETE":
            print(state.reason, file=sys.stderr)
            return 1
        for output in client.outputs(operation.stack.id):
            print(output.name, "=", output.error or output.value_json)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except grpc.RpcError as error:
        sys.exit(f"{error.code().name}: {error.details()}")
