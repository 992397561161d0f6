# shellcheck shell=bash
# HAProxy in front of the masters, on a host of its own.
config=/etc/haproxy/haproxy.cfg
set_proxy
install_haproxy
put_haproxy_config $config "${TEXT_OF[$config]}"
run_unit haproxy.service reload-or-restart $config
