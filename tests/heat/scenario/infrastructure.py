"""Servers, networks and volumes: their life, their failures, and their loss."""

from __future__ import annotations

import re

from .cloud import Cloud, Stack
from .expect import expect, same, status_of, until


def check_web(cloud: Cloud, stack: Stack, label: str, open_port: int, flavor: str) -> dict[str, str]:
    """Compare web.yaml's outputs and wiring with the cloud's own answers; return the physical ids."""
    ids = stack.ids()
    server, disk = cloud.server(ids["server"]), cloud.volume(ids["disk"])
    port, address = cloud.networking("port", ids["port"]), cloud.networking("floatingip", ids["address"])
    (public,) = cloud.neutron.call("GET", "/networks?name=public")["networks"]
    (fixed,) = port["fixed_ips"]
    outputs = stack.outputs()
    for key, value in {
        "net_name": cloud.networking("network", ids["net"])["name"],
        "gateway": cloud.networking("subnet", ids["subnet"])["gateway_ip"],
        "uplink": public["id"],
        "fixed_ip": fixed["ip_address"],
        "mac": port["mac_address"],
        "public_ip": address["floating_ip_address"],
        "server_id": server["id"],
        "server_name": server["name"],
        "disk_size": str(disk["size"]),
    }.items():
        same(f"output {key}", outputs[key], value)
    same("the server's first addresses", {ips[0] for ips in outputs["server_networks"].values()}, {fixed["ip_address"]})

    same("the network's name", outputs["net_name"], f"web-{label}")
    same("the server", (server["status"], server["flavor"]["original_name"]), ("ACTIVE", flavor))
    same("the server's metadata", server["metadata"], {"label": label})
    same("the port", (port["device_id"], fixed["subnet_id"]), (server["id"], ids["subnet"]))
    same("the port's groups", port["security_groups"], [ids["firewall"]])
    same("the floating IP", (address["port_id"], address["router_id"]), (port["id"], ids["router"]))
    same("the volume", (disk["status"], disk["description"]), ("in-use", label))
    same("the volume's servers", [a["server_id"] for a in disk["attachments"]], [server["id"]])
    rules = cloud.networking("security-group", ids["firewall"])["security_group_rules"]
    same("the open ports", [r["port_range_min"] for r in rules if r["direction"] == "ingress"], [open_port])
    same("the egress rules", sorted(r["ethertype"] for r in rules if r["direction"] == "egress"), ["IPv4", "IPv6"])
    return ids


def web_lifecycle(cloud: Cloud) -> None:
    """A routed server with a disk is created, changed in place, resized, and replaced."""
    stack = Stack(cloud, "web.yaml")
    stack.ends("CREATE_COMPLETE")
    created = check_web(cloud, stack, "blue", 80, "m1.tiny")
    stack.update(label="green", open_port=443)
    same("what an update in place kept", check_web(cloud, stack, "green", 443, "m1.tiny"), created)
    stack.update(flavor="m1.small")
    same("what a resize kept", check_web(cloud, stack, "green", 443, "m1.small"), created)

    before = stack.outputs()
    stack.update(boot_script="second")
    replaced, after = check_web(cloud, stack, "green", 443, "m1.small"), stack.outputs()
    same("what new user data replaced", {name for name in created if created[name] != replaced[name]} - {"attachment"}, {"server"})
    same("the outputs that changed", {key for key in before if before[key] != after[key]}, {"server_id", "server_name"})
    expect(created["server"] not in cloud.servers(), "the old server is still there")


def no_valid_host(cloud: Cloud) -> None:
    """A server two levels down fits on no host: it is retried, and the root's reason says where and why."""
    others = cloud.servers()
    stack = Stack(cloud, "unschedulable.yaml")
    reason = stack.ends("CREATE_FAILED")["stack_status_reason"]
    path = r"ResourceInError: resources\.workers\.resources\[[01]\]\.resources\.vm: "
    expect(re.match(f"Resource CREATE failed: {path}.*No valid host", reason), f"the reason is {reason!r}")
    events = [e for e in stack.get("/events?nested_depth=2&sort_dir=asc")["events"] if e["resource_name"] == "vm"]
    failures = [e for e in events if e["resource_status"] == "CREATE_FAILED" and "No valid host" in e["resource_status_reason"]]
    tried = {event["physical_resource_id"] for event in failures}
    expect(len(tried) > 2, f"the events show {len(tried)} failed servers for two members, so no retry")
    expect(len(cloud.servers() - others) <= 2, "the servers of earlier attempts are still there")


def vandalise(cloud: Cloud) -> tuple[Stack, dict[str, str]]:
    """Create web.yaml, then delete its server, floating IP, port and volume behind its back."""
    stack = Stack(cloud, "web.yaml")
    stack.ends("CREATE_COMPLETE")
    ids = stack.ids()
    cloud.nova.call("DELETE", f"/servers/{ids['server']}")
    until("the server to go", lambda: ids["server"] not in cloud.servers())
    cloud.neutron.call("DELETE", f"/floatingips/{ids['address']}")
    cloud.neutron.call("DELETE", f"/ports/{ids['port']}")
    until("the volume to be free", lambda: cloud.volume(ids["disk"])["status"] == "available")
    cloud.cinder.call("DELETE", f"/volumes/{ids['disk']}")
    until("the volume to go", lambda: status_of(cloud.cinder, "GET", f"/volumes/{ids['disk']}") == 404)
    return stack, ids


def gone_then_delete(cloud: Cloud) -> None:
    """A stack whose server, address, port and volume were deleted by hand can be read and deleted."""
    stack, _ = vandalise(cloud)
    same("an output of what is left", stack.outputs()["net_name"], "web-blue")


def gone_then_repair(cloud: Cloud) -> None:
    """A check notices that the server was deleted by hand, and an empty update puts it back."""
    stack = Stack(cloud, "server.yaml")
    stack.ends("CREATE_COMPLETE")
    gone = stack.ids()["vm"]
    cloud.nova.call("DELETE", f"/servers/{gone}")
    until("the server to go", lambda: gone not in cloud.servers())
    stack.start("POST", "/actions", {"check": None})
    stack.ends("CHECK_FAILED")
    stack.update()
    same("the new server", cloud.server(stack.ids()["vm"])["status"], "ACTIVE")
