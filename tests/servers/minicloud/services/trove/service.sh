#!/usr/bin/env bash
# Trove's API and task manager, with fake_guest.py for the agent in each server.
# shellcheck disable=SC2034,SC2154 # minicloud declares and reads the arrays

PROCESSES[trove]="trove trove-taskmanager"
PORT[trove]=$((BASE + 36))

create_datastores() {
    local image name version
    image=$(seed image trove-guest) || return
    while read -r name version; do
        manage trove datastore_update "$name" '' &&
            manage trove datastore_version_update "$name" "$version" "$name" "$image" '' 1 &&
            manage trove datastore_update "$name" "$version" || return
    done <<<$'mysql 8.0\nmariadb 11.4'
}

up_trove() {
    service_config trove <<END
[DEFAULT]
api_paste_config = $OPTIONAL/trove/etc/trove/api-paste.ini
control_exchange = trove
remote_guest_client = fake_guest.client
cinder_service_type = block-storage
default_datastore = mysql
agent_heartbeat_expiry = 1000000000
usage_sleep_time = 1
$(printf 'max_%s_per_tenant = -1\n' instances volumes)
$(printf 'http_%s_rate = 100000\n' get post put delete)
[service_credentials]
auth_url = $AUTH_URL
username = trove
password = $PASSWORD
project_name = service
END
    sed -i 's/^host = minicloud$/host = 127.0.0.1/' "$ETC/trove.conf" # it must be an address
    create_database trove
    once setup-trove manage trove db_sync
    register trove database '/v1.0/%(project_id)s'
    once seed-trove create_datastores
    start_worker trove-taskmanager
    start_wsgi trove trove.cmd.app_wsgi:application -e NO_EVENTLET_MONKEYPATCH=1
    await trove responding
    await_readers taskmanager
}
