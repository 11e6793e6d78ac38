#!/bin/sh
# Runs the user's script, and leaves the log and the mark that tools for Heat's guests look for.

script=/var/lib/heat-cfntools/cfn-userdata
log=/var/log/heat-provision.log

provision() {
    if [ "$(head -c 2 "$script")" != '#!' ]; then
        echo 'user_data does not begin with #!, so it was not run'
        return
    fi
    chmod 700 "$script"
    "$script" && return
    echo "user_data failed with exit status $?"
    return 1
}

(umask 077 && : >>"$log")
earlier=$(wc -c <"$log")
provision >>"$log" 2>&1
status=$?
# For the console. A pipe to tee would wait for each process that the script leaves running.
tail -c "+$((earlier + 1))" "$log"
[ "$status" = 0 ] && touch /var/lib/heat-cfntools/provision-finished
