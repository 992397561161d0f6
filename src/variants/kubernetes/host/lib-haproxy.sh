# shellcheck shell=bash
# For the balancer's host and for the local balancers. A reload lets open connections finish.

install_haproxy() {
  if have haproxy; then
    install_packages
  else
    protect /etc/haproxy/haproxy.cfg
    install_packages haproxy
  fi
}

put_haproxy_config() { # PATH CONTENT
  printf '%s\n' "$2" >"$TMP/haproxy.cfg"
  logged haproxy -c -f "$TMP/haproxy.cfg"
  put "$1" "$2"
}
