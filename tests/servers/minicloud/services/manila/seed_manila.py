"""Make the default share type, and wait until the scheduler knows both back ends."""

from seed import Api, until

manila = Api("shared-file-system")
manila.http.additional_headers["X-OpenStack-Manila-API-Version"] = "2.51"
types = manila.call("GET", "types")["share_types"]
if all(found["name"] != "default" for found in types):
    specs = {"driver_handles_share_servers": "false", "snapshot_support": "true"}
    default = {"name": "default", "extra_specs": specs}
    manila.call("POST", "types", json={"share_type": default})
until(
    "Manila's pools",
    lambda: len(manila.call("GET", "scheduler-stats/pools")["pools"]) == 2,
)
