#!/usr/bin/env bash
# Ironic's API and conductor, with its own fake-hardware driver and no other.
# shellcheck disable=SC2034,SC2154 # minicloud declares and reads the arrays

PROCESSES[ironic]="ironic ironic-conductor"
PORT[ironic]=$((BASE + 35))

up_ironic() {
    service_config ironic <<END
[DEFAULT]
enabled_hardware_types = fake-hardware
$(printf 'enabled_%s_interfaces = fake\n' bios boot console deploy firmware inspect management power raid rescue vendor)
enabled_network_interfaces = noop
[dhcp]
dhcp_provider = none
[conductor]
automated_clean = false
sync_power_state_interval = 0
$(credentials ironic neutron service_catalog)
END
    create_database ironic
    once setup-ironic "${CLEAN[@]}" ironic-dbsync --config-file "$ETC/ironic.conf" upgrade
    register ironic baremetal
    start_worker ironic-conductor
    start_wsgi ironic ironic.wsgi:application
    await ironic responding
    await_readers ironic.conductor_manager.minicloud
}
