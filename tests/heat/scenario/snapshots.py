"""Snapshots that are whole, half made, or robbed of a part."""

from __future__ import annotations

from .cloud import Cloud, Stack
from .expect import same, status_of, until


def take_snapshot(cloud: Cloud, stack: Stack, status: str = "COMPLETE") -> tuple[str, set[str]]:
    """Return the snapshot's path and the images that it made."""
    before = cloud.images()
    path = "/snapshots/" + stack.start("POST", "/snapshots", {"name": "nightly"})["id"]
    stack.ends(f"SNAPSHOT_{status}")
    until(f"the snapshot to be {status}", lambda: stack.get(path)["snapshot"]["status"] == status, 30)
    return path, cloud.images() - before


def delete_snapshot(stack: Stack, path: str) -> None:
    stack.api.call("DELETE", stack.path + path)
    until("a snapshot to go", lambda: status_of(stack.api, "GET", stack.path + path) == 404, 60)


def take_half_snapshot(cloud: Cloud, stack: Stack) -> tuple[str, set[str]]:
    """Snapshot pair.yaml while its second server is in rescue, when Nova refuses to image it."""
    second = stack.ids()["second"]
    cloud.nova.call("POST", f"/servers/{second}/action", {"rescue": {}})
    cloud.await_server(second, "RESCUE")
    try:
        return take_snapshot(cloud, stack, "FAILED")
    finally:
        cloud.nova.call("POST", f"/servers/{second}/action", {"unrescue": None})
        cloud.await_server(second, "ACTIVE")


def snapshots(tidy: bool, cloud: Cloud) -> None:
    """Of three snapshots, one is deleted, one loses its image, and one is restored.

    A tidy user then deletes the other two; otherwise the stack's delete must.
    """
    stack = Stack(cloud, "server.yaml")
    stack.ends("CREATE_COMPLETE")
    (first, (kept,)), (second, (lost,)), (third, (dropped,)) = (take_snapshot(cloud, stack) for _ in range(3))
    cloud.glance.call("DELETE", f"/images/{lost}")
    delete_snapshot(stack, third)
    same("the images left", cloud.images() & {kept, lost, dropped}, {kept})
    same("the number of snapshots", len(stack.get("/snapshots")["snapshots"]), 2)
    stack.start("POST", first + "/restore")
    stack.ends("RESTORE_COMPLETE")
    server = cloud.server(stack.ids()["vm"])
    same("the restored server", (server["status"], server["image"]["id"]), ("ACTIVE", kept))
    if tidy:
        delete_snapshot(stack, second)
        delete_snapshot(stack, first)


def snapshot_half_made(cloud: Cloud) -> None:
    """A snapshot that imaged one server of two is FAILED, cannot be restored, and goes with the stack."""
    stack = Stack(cloud, "pair.yaml")
    stack.ends("CREATE_COMPLETE")
    path, images = take_half_snapshot(cloud, stack)
    same("the number of images made", len(images), 1)
    same("the answer to a restore", status_of(stack.api, "POST", stack.path + path + "/restore"), 400)


def snapshot_half_made_deleted(cloud: Cloud) -> None:
    """Deleting a failed snapshot leaves the images of the good one before it."""
    stack = Stack(cloud, "pair.yaml")
    stack.ends("CREATE_COMPLETE")
    _, good = take_snapshot(cloud, stack)
    path, half = take_half_snapshot(cloud, stack)
    delete_snapshot(stack, path)
    same("the number of the good snapshot's images left", len(cloud.images() & good), 2)
    same("the failed snapshot's images left", cloud.images() & half, set())
