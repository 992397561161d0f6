# shellcheck shell=bash
# Joins the cluster. An interrupted join is continued and never reset: the host may already vote in etcd.
secrets=/run/ooinstall-join
trap 'rm -rf "$TMP" $secrets' EXIT
is_member && exit 0
install -d -m 700 $secrets
echo "$KUBEADM_CONFIG" >$secrets/join.yml
echo "$DISCOVERY" >$secrets/discovery.conf

flags=()
if [[ -f $UNFINISHED && -f /etc/kubernetes/pki/ca.crt ]]; then
  find /etc/kubernetes -type f -empty -delete
  skip=(preflight "${SKIP_PHASES[@]}")
  if [[ -f /etc/kubernetes/kubelet.conf ]]; then
    # That phase refuses a node that is already Ready.
    skip+=(kubelet-start)
    systemctl start kubelet.service
  fi
  # That check would wait for this host's own member, which a later phase starts.
  ! $MASTER || skip+=(check-etcd)
  flags=(--skip-phases "$(IFS=,; echo "${skip[*]}")")
fi

! $MASTER || mapfile -t -O ${#flags[@]} flags < <(waiver_for_new_disk)

touch "$UNFINISHED"
note ran kubeadm
sync "$STATE"
logged kubeadm join --config $secrets/join.yml "${flags[@]}"
! $MASTER || retry 180 api_ready "$OWN_API" || die "the API server on this host is not ready"
finish
changed "joined the cluster"
