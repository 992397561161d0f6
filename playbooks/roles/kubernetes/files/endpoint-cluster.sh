# shellcheck shell=bash
# On the lead: records the new endpoint where joins, upgrades and kube-proxy look for it.
on_lead

repoint_map() { # NAMESPACE CONFIGMAP KEY
  retry 60 kube -n "$1" get configmap "$2" -o "jsonpath={.data.${3//./\\.}}" >"$TMP/value"
  [[ $(server_of "$TMP/value") != "$API_URL" ]] || return 0
  repoint "$TMP/value" >/dev/null
  store "$@"
}

if [[ $CONFIG_DIFFERS == True ]]; then store_cluster_config; fi
repoint_map kube-public cluster-info kubeconfig

proxy=$(retry 60 kube -n kube-system get daemonset kube-proxy --ignore-not-found -o name)
[[ -n $proxy ]] || exit 0
repoint_map kube-system kube-proxy kubeconfig.conf
# kube-proxy reads the address only at start; its rules stay in place while it restarts.
result=$(retry 60 kube -n kube-system patch "$proxy" -p \
  "{\"spec\": {\"template\": {\"metadata\": {\"annotations\": {\"ooinstall/endpoint\": \"$API_URL\"}}}}}")
[[ $result == *"no change"* ]] || changed "restarting kube-proxy"
