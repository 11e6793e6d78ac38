#!/usr/bin/env bash
# Zaqar's HTTP API, whole, with its messages in a Redis that keeps nothing on disk.
# shellcheck disable=SC2034,SC2154 # minicloud declares and reads the arrays

PROCESSES[zaqar]="zaqar zaqar-redis"
PORT[zaqar]=$((BASE + 33))
PORT["zaqar-redis"]=$((BASE + 34))

up_zaqar() {
    command -v redis-server >/dev/null || apt_install redis-server
    service_config zaqar <<END
[DEFAULT]
auth_strategy = keystone
unreliable = true
[drivers]
message_store = redis
management_store = redis
[drivers:message_store:redis]
uri = redis://127.0.0.1:${PORT[zaqar-redis]}
[drivers:management_store:redis]
uri = redis://127.0.0.1:${PORT[zaqar-redis]}
[storage]
message_pipeline = zaqar.notification.notifier
[notification]
smtp_command = /bin/true
[signed_url]
secret_key = $PASSWORD
[trustee]
auth_type = password
auth_url = $AUTH_URL
username = zaqar
password = $PASSWORD
user_domain_id = default
END
    register zaqar messaging
    start zaqar-redis redis-server --bind 127.0.0.1 --port "${PORT[zaqar-redis]}" --save '' --dir "$DATA/zaqar"
    await zaqar-redis listening
    start_wsgi zaqar zaqar.transport.wsgi.app:application
    await zaqar responding
}
