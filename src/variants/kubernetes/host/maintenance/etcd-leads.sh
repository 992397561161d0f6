# shellcheck shell=bash
# Whether this master's etcd leads.
if [[ $(etcd_metric etcd_server_is_leader) == 1 ]]; then echo yes; else echo no; fi
