# shellcheck shell=bash
# Stops the control plane, and takes its manifests from the kubelet. Other pods go on running.
mkdir -p "$STOPPED"
systemctl stop kubelet.service
for name in "${STATIC_PODS[@]}"; do
  [[ -f $(manifest_of "$name") ]] || continue
  replace "$(manifest_of "$name")" "$STOPPED/$name.yaml" 600
  sync "$STOPPED"
  rm "$(manifest_of "$name")"
done
sync /etc/kubernetes/manifests

for name in "${STATIC_PODS[@]}"; do
  # Only etcd has anything to put away, and an API server would wait for its watchers.
  if [[ $name != etcd ]]; then
    for id in $(containers_of "$name"); do ctr -n k8s.io tasks kill --signal SIGKILL "$id" 2>/dev/null || true; done
  fi
  stop_containers "$name"
done
has_stopped() { ! is_running "$1"; }
for id in $(containers_of etcd); do retry 20 has_stopped "$id" || die "etcd does not stop"; done
