# shellcheck shell=bash disable=SC2034
MASTER=true
PKI=/etc/kubernetes/pki
# The API server goes first, so that no request under way loses its etcd.
STATIC_PODS=(kube-apiserver kube-controller-manager kube-scheduler etcd)
# While a restore is under way, their manifests wait here.
STOPPED=$RESTORING/manifests

find_manifest() { # NAME
  if [[ -f $(manifest_of "$1") ]]; then manifest_of "$1"; else echo "$STOPPED/$1.yaml"; fi
}

flag_of() { sed -n "s/^ *- --$2=//p" "$(find_manifest "$1")"; } # POD FLAG

# The new data is made inside the data folder, which may be a disk of its own.
find_data() {
  [[ -f $(find_manifest etcd) ]] || die "$(manifest_of etcd) is missing"
  DATA=$(flag_of etcd data-dir)
  STAGE=$DATA/ooinstall-restore
}

from_backup() { # PATH
  local contents path
  while read -r _ contents path; do
    [[ $path != "$1" ]] || base64 -d <<<"${contents#:}"
  done <<<"$FILES"
}
