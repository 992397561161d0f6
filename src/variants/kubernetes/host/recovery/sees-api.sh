# shellcheck shell=sh
PATH=$PATH:/usr/local/bin NO_PROXY='*' no_proxy='*' kubectl --kubeconfig /etc/kubernetes/kubelet.conf --cache-dir /dev/null \
  --request-timeout 5s get --raw /readyz >/dev/null 2>&1 && echo yes || echo no
