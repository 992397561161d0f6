# shellcheck shell=bash
# The ConfigMaps that joins, upgrades and kube-proxy read.

store() { # NAMESPACE CONFIGMAP KEY; the value is in $TMP/value
  { printf 'data:\n  %s: |\n' "$3" && sed 's/^/    /' "$TMP/value"; } >"$TMP/patch.yml"
  retry 60 kube -n "$1" patch configmap "$2" --type merge --patch-file "$TMP/patch.yml" >/dev/null
  changed "$2"
}

store_cluster_config() {
  echo "$CLUSTER_CONFIG" >"$TMP/value"
  store kube-system kubeadm-config ClusterConfiguration
}

repoint_map() { # NAMESPACE CONFIGMAP KEY
  retry 60 kube -n "$1" get configmap "$2" -o "jsonpath={.data.${3//./\\.}}" >"$TMP/value"
  [[ $(server_of "$TMP/value") != "$API_URL" ]] || return 0
  repoint "$TMP/value" >/dev/null
  store "$@"
}

# kube-proxy reads the address only at start; its rules stay in place while it restarts.
restart_proxy_for_endpoint() {
  local result
  result=$(retry 60 kube -n kube-system patch daemonset kube-proxy -p \
    "{\"spec\": {\"template\": {\"metadata\": {\"annotations\": {\"ooinstall/endpoint\": \"$API_URL\"}}}}}")
  [[ $result == *"no change"* ]] || changed "restarting kube-proxy"
}
