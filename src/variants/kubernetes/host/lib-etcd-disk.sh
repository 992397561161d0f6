# shellcheck shell=bash
# kubeadm refuses a folder for etcd that has anything in it, and a new disk comes with `lost+found`.

# Prints the flag that waives this check, if ETCD_DATA holds nothing but that, empty, and hidden files.
waiver_for_new_disk() {
  [[ -d $ETCD_DATA && -n $(ls -A "$ETCD_DATA/") ]] || return 0
  [[ -z $(find "$ETCD_DATA/" -mindepth 1 -maxdepth 1 ! -name '.*' ! \( -name lost+found -type d -empty \)) ]] || return 0
  # Beside "all", kubeadm refuses any other waiver.
  $WAIVES_ALL || echo "--ignore-preflight-errors=DirAvailable-${ETCD_DATA//\//-}"
}
