#!/usr/bin/env bash
# Blazar, whole. It reserves the base cloud's one compute host.
# shellcheck disable=SC2034,SC2154 # minicloud declares and reads the arrays

PROCESSES[blazar]="blazar blazar-manager"
PORT[blazar]=$((BASE + 32))

up_blazar() {
    service_config blazar <<END
[DEFAULT]
os_auth_port = ${PORT[keystone]}
os_admin_username = blazar
os_admin_password = $PASSWORD
os_admin_project_name = service
os_region_name = RegionOne
[manager]
plugins = physical.host.plugin,virtual.instance.plugin,virtual.floatingip.plugin
END
    create_database blazar
    once setup-blazar manage blazar-db upgrade head
    register blazar reservation /v1
    once seed-blazar run_module seed_blazar
    start_worker blazar-manager
    start_wsgi blazar blazar.wsgi.api:application
    await blazar responding
    await_readers blazar.manager
}
