# shellcheck shell=bash
# Creates the cluster, or finishes an interrupted attempt.
is_member && exit 0
echo "$KUBEADM_CONFIG" >"$TMP/kubeadm.yml"
flags=()
if [[ -f $UNFINISHED ]]; then
  if [[ -d $ETCD_DATA/member ]] && ! noted foreign "$ETCD_DATA/member"; then
    # etcd has run, so nothing is deleted: kubeadm reuses what it finds.
    flags=(--skip-phases "$(IFS=,; echo "preflight${SKIP_PHASES[*]:+,${SKIP_PHASES[*]}}")")
    find /etc/kubernetes -type f -empty -delete
  else
    # There is no data yet, and the settings may since have been corrected.
    stop_pods
    empty /etc/kubernetes/{manifests,pki} /etc/kubernetes /var/lib/kubelet
  fi
fi

mapfile -t -O ${#flags[@]} flags < <(waiver_for_new_disk)

touch "$UNFINISHED"
note ran kubeadm
sync "$STATE"
logged kubeadm init --config "$TMP/kubeadm.yml" --skip-token-print --skip-certificate-key-print "${flags[@]}"
finish
changed "created the cluster"
