# shellcheck shell=bash
# The kubelet's unit, and the settings that this host has on top of the cluster's.

# kubeadm gives every node the settings of the first master, whose resolv.conf may be elsewhere.
resolv_conf() {
  local present
  present=$(sed -n 's/^resolvConf: //p' "$KUBELET_CONFIG" 2>/dev/null || true)
  if $NAMES_RESOLV_CONF; then
    echo "$RESOLV_CONF"
  elif is_member && [[ -n $present && $present != /etc/resolv.conf && $present != /run/systemd/resolve/resolv.conf ]]; then
    return 1 # the user has set it in the cluster itself
  else
    pod_resolv_conf
  fi
}

write_kubelet_unit() {
  local path settings=$'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration'
  if path=$(resolv_conf); then settings+=$'\n'"resolvConf: '${path//\'/\'\'}'"; fi
  ! $ACCEPTS_CGROUP_V1 || settings+=$'\nfailCgroupV1: false'
  put "$KUBELET_HOST_SETTINGS" "$settings"
  put_given "$KUBELET_SERVICE"
  put "$KUBELET_SERVICE.d/10-kubeadm.conf" "# Written by ooinstall. It hides the kubeadm package's file of this name, which would run another kubelet."
}

# With `protectKernelDefaults`, a kubelet does not set the kernel's values, and does not start without them.
set_kernel_defaults() {
  local path=/etc/sysctl.d/99-zz-ooinstall-kubelet.conf key value
  if ! is_given $path; then
    [[ ! -f $path ]] || discard $path
    return
  fi
  put_given $path
  while read -r key _ value; do set_sysctl "$key" "$value"; done <$path
}

# On a master that was left out and then reset by hand, the fence would keep the kubelet from ever starting.
release_fence_if_reset() {
  [[ ! -f /etc/kubernetes/manifests/etcd.yaml && ! -d $RESTORING ]] || return 0
  # In this order, since the fence would write the second again from the first.
  rm -f "$STATE/etcd-cluster" "$STATE/left-out"
}
