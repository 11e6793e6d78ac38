#!/usr/bin/env bash
# Magnum's API and conductor, with the cluster driver in fake_kubernetes.py.
# shellcheck disable=SC2034,SC2154 # minicloud declares and reads the arrays

PROCESSES[magnum]="magnum magnum-conductor"
PORT[magnum]=$((BASE + 30))

up_magnum() {
    service_config magnum <<END
[DEFAULT]
periodic_interval_max = 1
[api]
api_paste_config = $OPTIONAL/magnum/etc/magnum/api-paste.ini
[conductor]
workers = 1
[certificates]
cert_manager_type = x509keypair
[x509]
rsa_key_size = 2048
[quotas]
max_clusters_per_project = 100000
$(credentials magnum keystone_auth)
END
    create_database magnum
    once setup-magnum manage magnum-db upgrade
    register magnum container-infra /v1
    start_worker magnum-conductor
    start_wsgi magnum magnum.wsgi.api:application
    once seed-magnum seed image fedora-coreos os_distro=fedora-coreos
    await magnum responding
    await_readers magnum-conductor
}
