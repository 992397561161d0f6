# shellcheck shell=bash
# HAProxy in front of the masters. A reload lets open connections finish.
forget_unused_proxy
if have haproxy; then
  install_packages
else
  protect /etc/haproxy/haproxy.cfg
  install_packages haproxy
fi
printf '%s\n' "$HAPROXY_CONFIG" >"$TMP/haproxy.cfg"
logged haproxy -c -f "$TMP/haproxy.cfg"
put /etc/haproxy/haproxy.cfg "$HAPROXY_CONFIG"
run_unit haproxy.service reload-or-restart /etc/haproxy/haproxy.cfg
