#!/usr/bin/env bash
# Designate, with fake_nameserver.py for every DNS server that it would talk to.
# shellcheck disable=SC2034,SC2154 # minicloud declares and reads the arrays

PROCESSES[designate]="designate designate-central designate-worker designate-producer"
PORT[designate]=$((BASE + 27))

create_dns_pool() {
    cat >"$ETC/designate-pools.yaml" <<END
- name: default
  description: minicloud
  attributes: {}
  ns_records: [{hostname: ns.minicloud.test., priority: 1}]
  nameservers: [{host: 127.0.0.1, port: 53}]
  targets: [{type: fake, masters: [{host: 127.0.0.1, port: 5354}], options: {}}]
END
    manage designate pool update --file "$ETC/designate-pools.yaml"
}

up_designate() {
    service_config designate <<END
[DEFAULT]
$(printf 'quota_%s = 100000\n' zones zone_recordsets zone_records)
[storage:sqlalchemy]
connection = $(database designate)
[coordination]
backend_url = file://$DATA/designate/locks
[service:api]
enable_host_header = true
[service:central]
workers = 1
[service:worker]
workers = 1
poll_delay = 0
poll_retry_interval = 1
[service:producer]
workers = 1
enabled_tasks = increment_serial,delayed_notify,worker_periodic_recovery
[producer_task:worker_periodic_recovery]
interval = 5
[producer_task:increment_serial]
interval = 1
END
    # The API looks for both files in one directory, and others have an api-paste.ini too.
    ln -sf "$ETC/designate.conf" "$OPTIONAL/designate/etc/designate/api-paste.ini" "$DATA/designate"
    create_database designate
    once setup-designate manage designate database sync
    register designate dns
    start_worker designate-central
    start_wsgi designate designate.wsgi.api:application -e "OS_DESIGNATE_CONFIG_DIR=$DATA/designate"
    await_readers central
    start designate-worker python -m fake_nameserver --config-file "$ETC/designate.conf"
    await_readers worker
    once seed-designate create_dns_pool
    start_worker designate-producer
    await designate responding
}
