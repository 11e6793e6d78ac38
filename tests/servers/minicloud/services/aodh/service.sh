#!/usr/bin/env bash
# Aodh's API and notifier, with stand-ins for its evaluator and for Gnocchi.
# shellcheck disable=SC2034,SC2154 # minicloud declares and reads the arrays

PROCESSES[aodh]="aodh aodh-notifier aodh-evaluator gnocchi"
PORT[aodh]=$((BASE + 21))
PORT[gnocchi]=$((BASE + 22))

up_aodh() {
    local config=$ETC/aodh.conf
    service_config aodh <<END
[api]
user_alarm_quota = -1
project_alarm_quota = -1
$(credentials aodh service_credentials)
END
    # The evaluator learns of changes from the API's notifications.
    sed -i 's/^driver = noop$/driver = messagingv2\ntopics = aodh-changes/' "$config"
    create_database aodh
    once setup-aodh "${CLEAN[@]}" aodh-dbsync --config-file "$config"
    register gnocchi metric
    register aodh alarming
    start gnocchi python -m fake_gnocchi "${PORT[gnocchi]}"
    start aodh-evaluator python -m fake_evaluator --config-file "$config"
    start_worker aodh-notifier
    start_wsgi aodh aodh.wsgi.api:application
    await gnocchi responding
    await aodh responding
    await_readers alarming.sample aodh-changes.info
}
