"""A Neutron ML2 mechanism driver that binds every port and wires nothing."""

# OpenStack is only in minicloud's own virtualenv, and has no type annotations.
# mypy: disable-error-code="import-not-found, import-untyped, misc, untyped-decorator"

from typing import Any

from neutron.services.trunk.drivers import base
from neutron_lib.plugins.ml2 import api
from neutron_lib.services.qos import base as qos


class Trunks(base.DriverBase):
    is_loaded = True


class Switch(api.MechanismDriver):
    connectivity = "l2"

    def initialize(self) -> None:
        self.trunks = Trunks(
            "minicloud", ("ovs",), ("vlan",), can_trunk_bound_port=True
        )
        # A port with such a rule asks Placement for resources.
        rules: dict[str, Any] = {"minimum_packet_rate": {"min_kpps": {}}}
        self.qos = qos.DriverBase("minicloud", ("ovs",), ("normal",), rules)

    def responsible_for_ports_allocation(self, context: Any) -> bool:
        return True

    def bind_port(self, context: Any) -> None:
        segment = context.segments_to_bind[0]
        context.set_binding(
            segment["id"], "ovs", {"port_filter": True}, status="ACTIVE"
        )
