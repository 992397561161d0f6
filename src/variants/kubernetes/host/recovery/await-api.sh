# shellcheck shell=bash
# Waits until this master serves the restored data.
did_not_start() { # NAME
  local lines
  lines=$(last_lines_of_pod "$1") || true
  # A machine that this restore has built is built again by the next attempt, from the config.
  if [[ -f $RESTORING/kubeadm.yml ]]; then
    touch "$RESTORING/failed" "$UNFINISHED"
    sync -f "$STATE"
  fi
  die "$1 did not come up. Its last lines:"$'\n'"$lines"
}

retry 300 answers etcd || did_not_start etcd
make_restored_etcd_writable
# Until now an API server had cause to end. One that still does, three times over, will not come up.
ended=()
for id in $(containers_of kube-apiserver); do is_running "$id" || ended+=("$id"); done
await_pod kube-apiserver 3 "${ended[@]}" || did_not_start kube-apiserver
