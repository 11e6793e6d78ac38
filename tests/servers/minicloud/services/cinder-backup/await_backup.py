"""Wait until Cinder counts its backup service as up."""

from seed import Api, until

cinder = Api("block-storage")
QUERY = "os-services?binary=cinder-backup"

until(
    "the backup service's heartbeat",
    lambda: any(s["state"] == "up" for s in cinder.call("GET", QUERY)["services"]),
)
