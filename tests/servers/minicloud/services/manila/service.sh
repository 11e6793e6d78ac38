#!/usr/bin/env bash
# Manila, with two back ends of fake_filer.py: one with share servers, one without.
# shellcheck disable=SC2034,SC2154 # minicloud declares and reads the arrays

PROCESSES[manila]="manila manila-scheduler manila-share"
PORT[manila]=$((BASE + 29))

up_manila() {
    service_config manila <<END
[DEFAULT]
api_paste_config = $OPTIONAL/manila/etc/manila/api-paste.ini
enabled_share_backends = plain,servers
enabled_share_protocols = NFS,CIFS,GLUSTERFS,HDFS,CEPHFS,MAPRFS
default_share_type = default
service_down_time = 300
[coordination]
backend_url = file://$DATA/manila/locks
[quota]
$(printf '%s = -1\n' shares snapshots gigabytes snapshot_gigabytes share_networks)
[plain]
share_driver = fake_filer.Filer
driver_handles_share_servers = false
[servers]
share_driver = fake_filer.Filer
driver_handles_share_servers = true
$(credentials manila neutron nova cinder)
END
    create_database manila
    once setup-manila manage manila db sync
    register manila shared-file-system /v2
    register manila sharev2 /v2 # the type that Heat looks for
    start_wsgi manila manila.wsgi.api:application
    start_worker manila-scheduler
    await_readers manila-scheduler # or it would miss the back ends' first report
    start_worker manila-share
    await manila responding
    await_readers manila-share.minicloud@{plain,servers}
    run_module seed_manila
}
