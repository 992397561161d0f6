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

# A kubelet of another release may take the static pods for new ones. Beside the old ones they would find their ports
# taken, and once the old etcd is gone, the kubelet would wait half a minute for its API before it starts the new.
stop_control_plane() {
  local name
  stop_api
  for name in kube-controller-manager kube-scheduler etcd; do stop_containers $name || true; done
}

write_kubelet_unit
# A member's settings change only where they can be rolled back.
# One that was adopted had them only in the file that an upgrade replaces.
if ! is_member || { noted taken over && [[ ! -f $KUBELET_OWN_SETTINGS ]]; }; then write_kubelet_settings; fi
if is_member; then
  if $MASTER && is_behind_balancer && runs_former_kubelet; then stop_control_plane; fi
  run_unit kubelet.service restart "${KUBELET_FILES[@]}"
else
  enable_unit kubelet.service
  systemctl daemon-reload
  mark kubelet.service "$(digest "${KUBELET_FILES[@]}")"
fi
