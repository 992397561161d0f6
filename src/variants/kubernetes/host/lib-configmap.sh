# shellcheck shell=bash
# The ConfigMaps that joins, upgrades and kube-proxy read.

store() { # NAMESPACE CONFIGMAP KEY FILE
  kube -n "$1" create configmap "$2" --from-file "$3=$4" --dry-run=client -o json >"$TMP/patch.json"
  retry 60 kube -n "$1" patch configmap "$2" --type merge --patch-file "$TMP/patch.json" >/dev/null
  changed "$2"
}

repoint_map() { # NAMESPACE CONFIGMAP KEY
  retry 60 kube -n "$1" get configmap "$2" -o "jsonpath={.data.${3//./\\.}}" >"$TMP/value"
  [[ $(server_of "$TMP/value") != "$API_URL" ]] || return 0
  repoint "$TMP/value" >/dev/null
  store "$@" "$TMP/value"
}

# kube-proxy reads the address only at start; its rules stay in place while it restarts.
restart_proxy_for_endpoint() {
  local result
  result=$(retry 60 kube -n kube-system patch daemonset kube-proxy -p \
    "{\"spec\": {\"template\": {\"metadata\": {\"annotations\": {\"ooinstall/endpoint\": \"$API_URL\"}}}}}")
  [[ $result == *"no change"* ]] || changed "restarting kube-proxy"
}
