"""Drivers for Neutron's VPN and tap plugins, which report success in place of an agent."""

from typing import Any

from neutron_taas.db.taas_db import Taas_db_Mixin as TapDatabase
from neutron_taas.services.taas import service_drivers
from neutron_vpnaas.services.vpn.service_drivers import base_ipsec, ipsec_validator


def nothing(*args: Any, **kwargs: Any) -> None:
    return None


class Vpn(base_ipsec.BaseIPsecVPNDriver):
    """A service stays PENDING_CREATE until it has a connection, as with a real agent."""

    def __init__(self, plugin: Any) -> None:
        super().__init__(plugin, ipsec_validator.IpsecVpnValidator(self))

    create_rpc_conn = nothing
    update_vpnservice = delete_vpnservice = delete_ipsec_site_connection = nothing

    def create_ipsec_site_connection(self, context: Any, connection: Any) -> None:
        active = {"status": "ACTIVE", "updated_pending_status": True}
        service = {
            "id": connection["vpnservice_id"],
            "ipsec_site_connections": {connection["id"]: active},
            **active,
        }
        self.service_plugin.update_status_by_agent(context.elevated(), [service])

    def update_ipsec_site_connection(self, context: Any, old: Any, new: Any) -> None:
        self.create_ipsec_site_connection(context, new)


class Tap(service_drivers.TaasBaseDriver):
    create_tap_service_precommit = delete_tap_service_postcommit = nothing
    create_tap_flow_precommit = delete_tap_flow_postcommit = nothing
    create_tap_mirror_precommit = create_tap_mirror_postcommit = nothing
    delete_tap_mirror_precommit = delete_tap_mirror_postcommit = nothing

    def create_tap_service_postcommit(self, change: Any) -> None:
        self.service_plugin.update_tap_service(
            change._plugin_context,
            change.tap_service["id"],
            {"tap_service": {"status": "ACTIVE"}},
        )

    def create_tap_flow_postcommit(self, change: Any) -> None:
        self.service_plugin.update_tap_flow(
            change._plugin_context,
            change.tap_flow["id"],
            {"tap_flow": {"status": "ACTIVE"}},
        )

    def delete_tap_service_precommit(self, change: Any) -> None:
        TapDatabase.delete_tap_service(
            self.service_plugin, change._plugin_context, change.tap_service["id"]
        )

    def delete_tap_flow_precommit(self, change: Any) -> None:
        TapDatabase.delete_tap_flow(
            self.service_plugin, change._plugin_context, change.tap_flow["id"]
        )
