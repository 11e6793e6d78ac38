#!/usr/bin/env bash
# Neutron's VPN, tap and L2 gateway plugins. Neutron restarts to load them.
# shellcheck disable=SC2034,SC2154 # minicloud declares and reads the arrays

PROCESSES["neutron-plugins"]="neutron-plugins"

up_neutron-plugins() {
    running neutron-plugins && return
    sed -i 's/^service_plugins = .*/&,vpnaas,taas,l2gw/' "$ETC/neutron.conf"
    cat >>"$ETC/neutron.conf" <<END
[service_providers]
service_provider = VPN:minicloud:fake_agents.Vpn:default
service_provider = TAAS:minicloud:fake_agents.Tap:default
service_provider = L2GW:minicloud:networking_l2gw.services.l2gateway.service_drivers.L2gwDriver:default
END
    once setup-neutron-plugins manage neutron-db upgrade heads
    stop 3 neutron
    start_api neutron
    cp "$RUN/neutron.pid" "$RUN/neutron-plugins.pid" # one process with two names
    await neutron answering
    seed wait
}
