#!/usr/bin/env bash
# Barbican, whole, with its software key store. The API fills orders itself.
# shellcheck disable=SC2034,SC2154 # minicloud declares and reads the arrays

PROCESSES[barbican]=barbican
PORT[barbican]=$((BASE + 28))

up_barbican() {
    local paste=$OPTIONAL/barbican/etc/barbican/barbican-api-paste.ini
    service_config barbican <<END
[DEFAULT]
host_href = $(url_of barbican)
db_auto_create = false
[simple_crypto_plugin]
kek = $(printf '%-32s' "$PASSWORD" | base64)
END
    create_database barbican
    once setup-barbican "${CLEAN[@]}" barbican-manage db upgrade --db-url "$(database barbican)"
    register barbican key-manager
    # Its own WSGI module reads /etc/barbican.
    start_wsgi barbican "paste.deploy:loadapp('config:$paste')"
    await barbican responding
}
