"""Make the aggregate in which Blazar keeps the hosts that nobody has reserved."""

from seed import Api

nova = Api("compute")
aggregates = nova.call("GET", "os-aggregates")["aggregates"]
if all(found["name"] != "freepool" for found in aggregates):
    nova.call("POST", "os-aggregates", json={"aggregate": {"name": "freepool"}})
