"""Wait until Zun's scheduler has a host to offer."""

from seed import Api, until

zun, placement = Api("container"), Api("placement")
QUERY = "resource_providers?name=minicloud-zun&resources=VCPU:1"

until(
    "Zun's heartbeat",
    lambda: any(s["state"] == "up" for s in zun.call("GET", "services")["services"]),
)
until(
    "Zun's host",
    lambda: placement.call("GET", QUERY, microversion="1.4")["resource_providers"],
)
