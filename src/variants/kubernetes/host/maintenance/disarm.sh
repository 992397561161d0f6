# shellcheck shell=bash
# Clears etcd's alarms, now that every member has room.
disarm_etcd
retry 180 api_ready "$OWN_API"
