#!/usr/bin/env bash
# Octavia's API. The provider in fake_amphora.py takes the place of its worker.
# shellcheck disable=SC2034,SC2154 # minicloud declares and reads the arrays

PROCESSES[octavia]=octavia
PORT[octavia]=$((BASE + 20))

up_octavia() {
    service_config octavia <<END
[api_settings]
enabled_provider_drivers = amphora:Balances nothing,octavia:Another name for amphora
[controller_worker]
network_driver = allowed_address_pairs_driver
compute_driver = compute_nova_driver
image_driver = image_glance_driver
$(credentials octavia service_auth neutron)
END
    create_database octavia
    once setup-octavia manage octavia-db upgrade head
    register octavia load-balancer
    start_wsgi octavia 'fake_amphora:application()'
    await octavia responding
}
