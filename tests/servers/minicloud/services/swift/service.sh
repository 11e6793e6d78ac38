#!/usr/bin/env bash
# Swift, whole, with one replica on one directory. That needs extended attributes.
# shellcheck disable=SC2034,SC2154 # minicloud declares and reads the arrays

PROCESSES[swift]="swift swift-account swift-container swift-object"
PORT[swift]=$((BASE + 23))
PORT["swift-account"]=$((BASE + 24))
PORT["swift-container"]=$((BASE + 25))
PORT["swift-object"]=$((BASE + 26))

# swift_config PROCESS: the settings all its servers share, then standard input.
swift_config() {
    cat >"$ETC/$1.ini" <<END
[DEFAULT]
bind_ip = 127.0.0.1
bind_port = ${PORT[$1]}
workers = 0
user = $(id -un)
swift_dir = $DATA/swift
devices = $DATA/swift
mount_check = false
disable_fallocate = true
$(cat)
END
}

swift_filters() {
    local name
    for name; do printf '[filter:%s]\nuse = egg:swift#%s\n' "$name" "$name"; done
}

create_rings() {
    local kind builder
    for kind in account container object; do
        builder=$DATA/swift/$kind.builder
        rm -f "$builder"
        "${CLEAN[@]}" swift-ring-builder "$builder" create 4 1 0 &&
            "${CLEAN[@]}" swift-ring-builder "$builder" add "r1z1-127.0.0.1:${PORT[swift-$kind]}/disk" 1 &&
            "${CLEAN[@]}" swift-ring-builder "$builder" rebalance || return
    done
}

up_swift() {
    local kind
    mkdir -p "$DATA/swift/disk"
    printf '[swift-hash]\nswift_hash_path_suffix = minicloud\n' >"$DATA/swift/swift.conf"
    swift_config swift <<END
[pipeline:main]
pipeline = catch_errors gatekeeper proxy_logging memcache listing_formats bulk tempurl authtoken keystoneauth copy staticweb slo dlo versioned_writes symlink proxy_logging proxy-server
[app:proxy-server]
use = egg:swift#proxy
account_autocreate = true
$(swift_filters catch_errors gatekeeper proxy_logging listing_formats bulk tempurl copy staticweb slo dlo symlink)
$(swift_filters memcache)
memcache_servers = 127.0.0.1:${PORT[memcached]}
$(swift_filters versioned_writes)
allow_versioned_writes = true
allow_object_versioning = true
$(swift_filters keystoneauth)
operator_roles = admin, member
$(credentials swift filter:authtoken)
paste.filter_factory = keystonemiddleware.auth_token:filter_factory
www_authenticate_uri = $AUTH_URL
delay_auth_decision = true
cache = swift.cache
include_service_catalog = false
END
    once setup-swift create_rings
    register swift object-store '/v1/AUTH_%(project_id)s'
    for kind in account container object; do
        swift_config "swift-$kind" <<END
[pipeline:main]
pipeline = $kind-server
[app:$kind-server]
use = egg:swift#$kind
END
        start "swift-$kind" python -m run_swift "$DATA/swift" "$kind" "$ETC/swift-$kind.ini"
    done
    start swift python -m run_swift "$DATA/swift" proxy "$ETC/swift.ini"
    for kind in account container object; do await "swift-$kind" listening; done
    await swift responding
}
