# shellcheck shell=sh
# The small files that a master's static pods name in their flags, such as an encryption key or an audit policy.
named_files() {
  cat /etc/kubernetes/manifests/etcd.yaml /etc/kubernetes/manifests/kube-apiserver.yaml \
    /etc/kubernetes/manifests/kube-controller-manager.yaml /etc/kubernetes/manifests/kube-scheduler.yaml 2>/dev/null |
    grep -vE -- '--(audit-log-path|log-file|log-outputs)=' | sed -n 's|^ *- --[a-z0-9-]*=\(/.*\)|\1|p' |
    grep -vxE '/etc/kubernetes/(controller-manager|scheduler)\.conf' |
    while IFS= read -r path; do find -L "$path" -maxdepth 0 -type f -size -2048k 2>/dev/null || :; done
}
