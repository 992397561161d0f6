# shellcheck shell=bash
# HAProxy in front of the masters, on a host of its own.
forget_unused_proxy
install_haproxy
put_haproxy_config /etc/haproxy/haproxy.cfg "$HAPROXY_CONFIG"
run_unit haproxy.service reload-or-restart /etc/haproxy/haproxy.cfg
