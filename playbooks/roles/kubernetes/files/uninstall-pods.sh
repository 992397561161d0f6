# shellcheck shell=bash
# Stops the kubelet and all pods, and deletes their images. Asks neither the API nor etcd.
noted unit kubelet.service || exit 0
if [[ -f /etc/systemd/system/kubelet.service ]]; then systemctl -q disable --now kubelet.service; fi
if noted ran kubeadm; then stop_pods; fi
if systemctl -q is-active containerd.service; then
  timeout 30 ctr -n k8s.io images ls -q | xargs -r timeout 120 ctr -n k8s.io images rm --sync >/dev/null
fi
changed "removed pods and images"
