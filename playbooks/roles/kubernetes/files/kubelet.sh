# shellcheck shell=bash
# Installs the programs and the kubelet's unit. kubeadm starts it.
adopt /etc/kubernetes /etc/kubernetes/{pki,manifests} /var/lib/{kubelet,cni} /var/log/{pods,containers} /usr/libexec/kubernetes
! $MASTER || adopt "$ETCD_DATA"
for program in kubeadm kubectl kubelet; do install_program $program; done

# kubeadm writes over these.
if ! noted ran kubeadm; then
  for path in /var/lib/kubelet/{config.yaml,instance-config.yaml,kubeadm-flags.env}; do
    if noted foreign "$path"; then claim "$path"; fi
  done
fi

runs_former_kubelet() {
  local pid
  pid=$(systemctl show -p MainPID --value kubelet.service)
  [[ $pid != 0 && ! /proc/$pid/exe -ef /usr/local/bin/kubelet ]]
}

# A new kubelet may replace the API server within a second. The balancer would miss that, and send requests to one
# that denies them all until it has read its roles. Starting the kubelet undoes this.
leave_balancer() {
  # Nobody may be listening any more, and that must not stop it half way.
  trap '' PIPE HUP
  systemctl stop kubelet.service
  stop_containers kube-apiserver || true
  sleep 5
}

write_kubelet_unit
# A member's settings change only where they can be rolled back.
is_member || write_kubelet_settings
if is_member; then
  if $MASTER && ((MASTER_COUNT > 1)) && runs_former_kubelet; then leave_balancer; fi
  run_unit kubelet.service restart "${KUBELET_FILES[@]}"
else
  enable_unit kubelet.service
  systemctl daemon-reload
  mark kubelet.service "$(digest "${KUBELET_FILES[@]}")"
fi
