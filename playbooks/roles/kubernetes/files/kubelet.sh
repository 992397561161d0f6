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

# kubeadm gives every node the settings of the first master, whose resolv.conf may be elsewhere.
resolv_conf() {
  local present
  present=$(sed -n 's/^resolvConf: //p' /var/lib/kubelet/config.yaml 2>/dev/null || true)
  if [[ $NAMES_RESOLV_CONF == True ]]; then
    echo "$RESOLV_CONF"
  elif is_member && [[ -n $present && $present != /etc/resolv.conf && $present != /run/systemd/resolve/resolv.conf ]]; then
    return 1 # the user has set it in the cluster itself
  else
    pod_resolv_conf
  fi
}
settings=$'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration'
if path=$(resolv_conf); then settings+=$'\n'"resolvConf: '${path//\'/\'\'}'"; fi
[[ $ACCEPTS_CGROUP_V1 != True ]] || settings+=$'\nfailCgroupV1: false'
put "$KUBELET_HOST_SETTINGS" "$settings"

put "$KUBELET_SERVICE" "$KUBELET_UNIT"
put "$KUBELET_SERVICE.d/10-kubeadm.conf" "# Written by ooinstall. It hides the kubeadm package's file of this name, which would run another kubelet."
if is_member; then
  run_unit kubelet.service restart "${KUBELET_FILES[@]}"
else
  enable_unit kubelet.service
  systemctl daemon-reload
  mark kubelet.service "$(digest "${KUBELET_FILES[@]}")"
fi
