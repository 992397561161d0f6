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
