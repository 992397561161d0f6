# shellcheck shell=bash
# Installs the programs and the kubelet's unit. kubeadm starts it.
adopt /etc/kubernetes /etc/kubernetes/{pki,manifests} /var/lib/{kubelet,cni} /var/log/{pods,containers} /usr/libexec/kubernetes
! $MASTER || adopt "$ETCD_DATA"
for program in kubeadm kubectl kubelet; do install_program $program; done

unit=/etc/systemd/system/kubelet.service
put $unit "$KUBELET_UNIT"
if is_member; then
  run_unit kubelet.service restart $unit "$STATE/applied/kubelet"
else
  enable_unit kubelet.service
  systemctl daemon-reload
  mark kubelet.service "$(digest $unit "$STATE/applied/kubelet")"
fi
