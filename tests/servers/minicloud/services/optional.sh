#!/usr/bin/env bash
# The services that start on request. Sourced by minicloud.
#
# services/NAME/ holds:
#   service.sh        sets PROCESSES[NAME] and its PORTs, and defines up_NAME
#   requirements.txt  the packages that the base cloud lacks, or has in another version
#   *.py              its fake back end, and entry_points.txt to make that known
#
# Each service has a package directory of its own in front of the virtualenv, so
# installing one changes neither the base cloud nor another service.

OPTIONAL=$VENV/services
declare -A PROCESSES=()
STARTED=()

# load_services [NAME...]: read the definitions, and refuse a name that has none.
load_services() {
    local file name
    for file in "$HERE"/services/*/service.sh; do
        # shellcheck source=/dev/null
        source "$file"
    done
    for name; do
        [[ -v PROCESSES[$name] ]] ||
            die "no such service: $name; there are: $(printf '%s\n' "${!PROCESSES[@]}" | sort | xargs)"
    done
    STARTED=()
    for name in $(printf '%s\n' "${!PROCESSES[@]}" | sort); do
        [[ ! -e $RUN/$name.started ]] || STARTED+=("$name")
    done
}

processes_of() {
    local name
    for name; do tr ' ' '\n' <<<"${PROCESSES[$name]}"; done
}

# Some APIs answer an anonymous request for / with 401 or 404.
responding() {
    [[ $(curl -qs --noproxy '*' -m 5 -o /dev/null -w '%{http_code}' "$(url_of "$1")/") == [234]?? ]]
}

url_of() { echo "http://127.0.0.1:${PORT[$1]}"; }

# ------------------------------------------------------------- installation

install_service() {
    local wanted=$HERE/services/$1/requirements.txt target=$OPTIONAL/$1
    [[ -f $wanted ]] || return 0
    cmp -s "$wanted" "$target/requirements.txt" && return
    say "installing $1 into $target"
    rm -rf "$target"
    if command -v uv >/dev/null; then
        uv pip install -q --python "$VENV/bin/python" --no-deps --target "$target" -r "$wanted"
    else
        "$VENV/bin/pip" install -q --no-compile --no-deps --target "$target" -r "$wanted"
    fi
    cat "$wanted" >"$target/requirements.txt"
}

install_service_fakes() {
    local source=$HERE/services/$1 metadata=$LIB/$1/minicloud_${1//-/_}-0.dist-info
    mkdir -p "$metadata"
    find "$source" -maxdepth 1 -name '*.py' -exec install -m 644 -t "$LIB/$1" {} +
    printf 'Metadata-Version: 2.1\nName: minicloud_%s\nVersion: 0\n' "$1" >"$metadata/METADATA"
    [[ ! -f $source/entry_points.txt ]] || install -m 644 "$source/entry_points.txt" "$metadata"
}

# The stock client, with the plugins of the services that are installed.
install_client() {
    mkdir -p "$OPTIONAL"
    cat >"$OPTIONAL/openstack.new" <<END
#!$VENV/bin/python
import glob
import sys

sys.path += sorted(glob.glob("$OPTIONAL/*/"))
from openstackclient.shell import main

sys.exit(main())
END
    chmod +x "$OPTIONAL/openstack.new"
    mv "$OPTIONAL/openstack.new" "$OPTIONAL/openstack"
}

# ------------------------------------------------------ for use in up_NAME

# There, `start` and "${CLEAN[@]}" find the service's own packages and commands.

create_database() {
    (cd "$DATA/mariadb" && "${CLEAN[@]}" mariadb --no-defaults --socket=mariadb.sock -u "$(id -un)" -e \
        "CREATE DATABASE IF NOT EXISTS $1 CHARACTER SET utf8; GRANT ALL ON $1.* TO minicloud@'127.0.0.1'")
}

# register NAME TYPE [PATH]: put the API in the catalog, and make its service user.
register() {
    touch "$DATA/$1.listed"
    seed register "$1" "$2" "$(url_of "$1")${3:-}"
}

# start_wsgi NAME APPLICATION [GUNICORN-OPTION...]
start_wsgi() {
    ln -sf "$ETC/$1.conf" "$DATA/$1.conf" # some take no option for it, but look in $HOME
    start "$1" "SERVICE_CONFIG=$ETC/$1.conf" "OS_${1^^}_CONFIG_DIR=$ETC" "ACCESS_LOG=$LOG/$1.access" \
        gunicorn -c "$ETC/gunicorn.py" "${@:3}" -b "127.0.0.1:${PORT[$1]}" "$2"
}

# await_readers QUEUE...: wait until the service's workers read these queues.
await_readers() { seed readers "$@" || { status; die "a worker is not ready; see $LOG"; }; }

# ----------------------------------------------------------- start and stop

start_service() {
    local CLEAN=("${CLEAN[@]}" "PYTHONPATH=$LIB:$LIB/$1:$OPTIONAL/$1"
        "PATH=$OPTIONAL/$1/bin:$VENV/bin:/usr/sbin:/usr/bin:/sbin:/bin")
    install_service "$1"
    install_service_fakes "$1"
    install_client
    say "starting $1"
    touch "$RUN/$1.started"
    "up_$1"
}

stop_services() {
    local name processes
    mapfile -t processes < <(processes_of "$@")
    stop 3 "${processes[@]}"
    for name; do rm -f "$RUN/$name.started"; done
}

# A client takes a service that is in the catalog to be there.
withdraw_stopped_services() {
    local name
    running keystone || return 0
    for name in "${!PROCESSES[@]}"; do
        if [[ -e $DATA/$name.listed ]] && ! running "$name"; then
            # shellcheck disable=SC2086 # a list of words
            seed withdraw ${PROCESSES[$name]}
            rm "$DATA/$name.listed"
        fi
    done
}
