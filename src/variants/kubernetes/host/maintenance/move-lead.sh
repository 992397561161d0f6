# shellcheck shell=bash
# Has this master's etcd hand its lead to the member SUCCESSOR.
ask_etcd /v3/maintenance/transfer-leadership --data "{\"targetID\": \"$SUCCESSOR\"}" >/dev/null
