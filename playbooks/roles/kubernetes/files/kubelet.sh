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

write_kubelet_unit
# A member's settings change only where they can be rolled back.
# One that was adopted had them only in the file that an upgrade replaces.
if ! is_member || { noted taken over && [[ ! -f $KUBELET_OWN_SETTINGS ]]; }; then write_kubelet_settings; fi
if is_member; then
  if $MASTER && is_behind_balancer && runs_former_kubelet; then stop_api; fi
  run_unit kubelet.service restart "${KUBELET_FILES[@]}"
else
  enable_unit kubelet.service
  systemctl daemon-reload
  mark kubelet.service "$(digest "${KUBELET_FILES[@]}")"
fi
