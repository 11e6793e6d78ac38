#!/usr/bin/env bash
# Zun's API and compute service, with fake_docker.py for the container runtime.
# shellcheck disable=SC2034,SC2154 # minicloud declares and reads the arrays

PROCESSES[zun]="zun zun-compute"
PORT[zun]=$((BASE + 37))

up_zun() {
    service_config zun <<END
[DEFAULT]
container_driver = minicloud
capsule_driver = minicloud
service_down_time = 300
[api]
api_paste_config = $OPTIONAL/zun/etc/zun/api-paste.ini
enable_image_validation = false
[volume]
volume_dir = $DATA/zun/volumes
[quota]
$(printf '%s = -1\n' containers memory cpu disk)
$(credentials zun keystone_auth placement_client)
END
    sed -i 's/^host = minicloud$/&-zun/' "$ETC/zun.conf" # in Placement, that name is Nova's
    create_database zun
    once setup-zun manage zun-db upgrade
    register zun container /v1
    start_worker zun-compute
    start_wsgi zun zun.wsgi.api:application
    await zun responding
    await_readers zun-compute.minicloud-zun
    run_module await_zun
}
