# shellcheck shell=bash
# Restarts this master's etcd with the quota QUOTA.
manifest=$(manifest_of etcd)
was_ours=false
if noted wrote "$(digest "$manifest") $manifest"; then was_ours=true; fi
restart_with_quota "$QUOTA"
# Edits by hand are kept, and stay known as such.
if $was_ours; then note wrote "$(digest "$manifest") $manifest"; fi
