# shellcheck shell=bash
# Starts the cluster that several scenarios share: 1.33 on three masters with a virtual address, and a worker.
# The first of a run installs it, and leaves its disks and its folder in $CLUSTERS for the others.
MASTERS=(m1 m2 m3)

install_three_masters() {
  boot "${MASTERS[@]}" w1
  config 1.33.4 root "${MASTERS[@]}" w1
  setting "kube_virtual_ip: $VIRTUAL_IP"
  oo install
  oo kubeconfig -o "$WORK/kubeconfig"
}

copy_three_masters() {
  local copy=$CLUSTERS/three-masters
  exec 7>"$copy.lock"
  flock 7
  if [[ -d $copy/folder ]]; then
    lab load "$copy"
    cp -a "$copy/folder/." "$WORK"
  else
    # The hosts would inherit the lock.
    install_three_masters 7>&-
    each halt_host "${MASTERS[@]}" w1
    lab save "$copy"
    cp -a "$WORK" "$copy/folder"
  fi
  exec 7>&-
  boot "${MASTERS[@]}" w1
  oo status --wait
}

if [[ -n ${CLUSTERS-} ]]; then copy_three_masters; else install_three_masters; fi
ok "three masters run"
