#!/usr/bin/env bash
# Mistral, whole, with its standard actions. It has none for OpenStack's services.
# shellcheck disable=SC2034,SC2154 # minicloud declares and reads the arrays

PROCESSES[mistral]="mistral mistral-engine"
PORT[mistral]=$((BASE + 31))

up_mistral() {
    service_config mistral <<END
[executor]
type = local
[cron_trigger]
execution_interval = 5
[keystone_authtoken]
user_domain_name = Default
END
    create_database mistral
    once setup-mistral manage mistral-db upgrade head
    register mistral workflowv2 /v2
    start mistral-engine mistral-server --config-file "$ETC/mistral.conf" --server engine
    start_wsgi mistral mistral.wsgi:application
    await mistral responding
    await_readers mistral_engine
}
