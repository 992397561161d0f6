# shellcheck shell=sh
named_files
find -L /etc/kubernetes/ssl /etc/kubernetes/manifests /etc/kubernetes/kubeadm-config.yaml /etc/ssl/etcd/ssl /etc/etcd.env \
  -type f -size -2048k 2>/dev/null || :
