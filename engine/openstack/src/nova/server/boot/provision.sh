#!/bin/sh
# Runs the user's script, and leaves the log and the mark that tools for Heat's guests look for.

script=/var/lib/heat-cfntools/cfn-userdata
log=/var/log/heat-provision.log

(umask 077 && : >>"$log")
# Templates call the tools under /opt/aws/bin.
if command -v cfn-create-aws-symlinks >/dev/null; then cfn-create-aws-symlinks >>"$log" 2>&1; fi
if [ "$(head -c 2 "$script")" = '#!' ]; then
    chmod 700 "$script"
    "$script" >>"$log" 2>&1 || exit
else
    echo 'user_data does not begin with #!, so it was not run' >>"$log"
fi
touch /var/lib/heat-cfntools/provision-finished
