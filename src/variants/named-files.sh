# shellcheck shell=sh
# The small files that a master's static pods name in their flags, such as an encryption key or an audit policy.
# A flag has the pod's path, so the pod's volumes say where the host has it.
named_files() { # [FOLDER-OF-MANIFESTS]
  for pod in etcd kube-apiserver kube-controller-manager kube-scheduler; do
    manifest=${1:-/etc/kubernetes/manifests}/$pod.yaml
    [ ! -f "$manifest" ] || awk '
      function value(text) { text = $0; sub(/^[^:]*: */, "", text); gsub(/^["\047]|["\047]$/, "", text); sub(/\/+$/, "", text); return text }
      /^ *- --(audit-log-path|log-file|log-outputs)=/ { next }
      /^ *- --[a-z0-9-]*=\// { named[++flags] = substr($0, index($0, "=") + 1); next }
      /^ *- / { item++ }
      /^[ -]*name:/ { name[item] = value() }
      /^[ -]*mountPath:/ { mount[item] = value() }
      /^[ -]*subPath:/ { below[item] = "/" value() }
      /^[ -]*hostPath:/ { is_volume[item] = 1 }
      /^ *path:/ && (item in is_volume) { on_host[item] = value() }
      END {
        for (item in on_host) source[name[item]] = on_host[item]
        for (flag = 1; flag <= flags; flag++) {
          path = named[flag]; longest = -1
          for (item in mount) if ((name[item] in source) && index(named[flag] "/", mount[item] "/") == 1 && length(mount[item]) > longest) {
            longest = length(mount[item])
            path = source[name[item]] below[item] substr(named[flag], longest + 1)
          }
          print path
        }
      }' "$manifest"
  done | grep -vxE '/etc/kubernetes/(controller-manager|scheduler)\.conf' | small_files
}

small_files() { while IFS= read -r path; do find -L "$path" -maxdepth 0 -type f -size -2048k 2>/dev/null || :; done; }
