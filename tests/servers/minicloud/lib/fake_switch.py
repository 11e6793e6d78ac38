"""A Neutron ML2 mechanism driver that binds every port and wires nothing."""

# OpenStack is only in minicloud's own virtualenv, and has no type annotations.
# mypy: disable-error-code="import-not-found, import-untyped, misc, untyped-decorator"

from typing import Any

from neutron.services.trunk.drivers import base
from neutron_lib import constants
from neutron_lib.plugins.ml2 import api
from neutron_lib.services.qos import base as qos

AMOUNT = {"type:range": [0, 2**31 - 1]}
DIRECTION = {"type:values": constants.VALID_DIRECTIONS}
QOS_RULES = {
    "bandwidth_limit": {
        "max_kbps": AMOUNT,
        "max_burst_kbps": AMOUNT,
        "direction": DIRECTION,
    },
    "packet_rate_limit": {
        "max_kpps": AMOUNT,
        "max_burst_kpps": AMOUNT,
        "direction": DIRECTION,
    },
    "dscp_marking": {"dscp_mark": {"type:values": constants.VALID_DSCP_MARKS}},
    # A port with one of these two asks Placement for resources.
    "minimum_bandwidth": {"min_kbps": AMOUNT, "direction": DIRECTION},
    "minimum_packet_rate": {
        "min_kpps": AMOUNT,
        "direction": {"type:values": constants.VALID_DIRECTIONS_AND_ANY},
    },
}


class Trunks(base.DriverBase):
    is_loaded = True


class Switch(api.MechanismDriver):
    connectivity = "l2"

    def initialize(self) -> None:
        self.trunks = Trunks(
            "minicloud", ("ovs",), ("vlan",), can_trunk_bound_port=True
        )
        self.qos = qos.DriverBase("minicloud", ("ovs",), ("normal",), QOS_RULES)

    def responsible_for_ports_allocation(self, context: Any) -> bool:
        return True

    def bind_port(self, context: Any) -> None:
        segment = context.segments_to_bind[0]
        context.set_binding(
            segment["id"], "ovs", {"port_filter": True}, status="ACTIVE"
        )
