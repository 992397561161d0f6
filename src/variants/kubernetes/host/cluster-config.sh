# shellcheck shell=bash
# On the lead: stores KUBEADM_CONFIG where joins and upgrades read it.
echo "$KUBEADM_CONFIG" >"$TMP/kubeadm.yml"
write_own_admin_config
retry 60 logged kubeadm init phase upload-config kubeadm --config "$TMP/kubeadm.yml" --kubeconfig "$TMP/admin.conf"
changed kubeadm-config
