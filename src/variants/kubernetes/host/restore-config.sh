# shellcheck shell=bash
# Leaves kubeadm's settings for the script that makes a master of this machine.
mkdir -p "$RESTORING"
(umask 077 && echo "$KUBEADM_CONFIG" >"$RESTORING/kubeadm.yml")
sync -f "$RESTORING"
