# shellcheck shell=bash
# Stops the kubelet and all pods, and deletes the images that came with them. Asks neither the API nor etcd.
noted unit kubelet.service || exit 0
if [[ -f /etc/systemd/system/kubelet.service ]]; then systemctl -q disable --now kubelet.service; fi
if noted ran kubeadm; then stop_pods; fi
# Without a list of the images that were here before, any of them might be the user's.
if noted listed containerd && systemctl -q is-active containerd.service; then
  timeout 30 ctr -n k8s.io images ls -q | { grep -vxFf <(entries foreign-image) || true; } |
    xargs -r timeout 120 ctr -n k8s.io images rm --sync >/dev/null
fi
if noted ran kubeadm; then
  systemctl stop kubepods.slice 2>/dev/null || true
  printf cri-containerd.apparmor.d 2>/dev/null >/sys/kernel/security/apparmor/.remove || true
fi
changed "removed pods and images"
