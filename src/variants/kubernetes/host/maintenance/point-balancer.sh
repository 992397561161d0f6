# shellcheck shell=bash
# Makes this host's balancer send to SERVERS and no others: lines of a name and ADDRESS:PORT.
config=/etc/ooinstall/balancer.cfg unit=ooinstall-balancer.service
if ! $IS_LOCAL; then config=/etc/haproxy/haproxy.cfg unit=haproxy.service; fi
pointed=$(servers=$SERVERS awk '
  $1 ~ /^(global|defaults|frontend|backend|listen)$/ {is_api = $2 == "kubernetes-api"}
  !is_api || $1 != "server" {print; next}
  !has_listed++ {count = split(ENVIRON["servers"], wanted, "\n"); for (at = 1; at <= count; at++) print "  server " wanted[at]}' "$config")
put_haproxy_config "$config" "$pointed"
run_unit "$unit" reload-or-restart "$config"
