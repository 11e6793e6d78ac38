#!/usr/bin/env bash
# Cinder's backup service, with the driver in fake_archive.py.
# shellcheck disable=SC2034,SC2154 # minicloud declares and reads the arrays

PROCESSES["cinder-backup"]="cinder-backup"

up_cinder-backup() {
    sed '0,/^\[DEFAULT\]$/s//&\nbackup_driver = fake_archive.Archive/' "$ETC/cinder.conf" >"$ETC/cinder-backup.conf"
    start_worker cinder-backup
    await_readers cinder-backup.minicloud
    run_module await_backup
}
