# shellcheck shell=bash
# A kubelet registers only when it starts, so a member whose node was deleted is restarted.
own_node() { as_node "$1" node "$NODE_NAME" "${@:2}"; } # VERB ARGUMENT...
found=$(retry 60 own_node get --ignore-not-found -o name)
if [[ -z $found ]]; then
  systemctl restart kubelet.service
  retry 120 own_node get >/dev/null
  changed "registered the node again"
fi

# What kubeadm put on the node when it joined, and needs for an upgrade.
if [[ ! -f /var/lib/kubelet/instance-config.yaml ]]; then
  retry 60 own_node annotate --overwrite kubeadm.alpha.kubernetes.io/cri-socket=unix:///run/containerd/containerd.sock >/dev/null
fi
if $MASTER; then
  retry 60 kube label node "$NODE_NAME" --overwrite node-role.kubernetes.io/control-plane= >/dev/null
fi
