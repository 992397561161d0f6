# shellcheck shell=bash
# Removes the etcd member whose id is LEAVING_MEMBER.
leave() {
  local members line
  members=$(etcdctl member list) || return
  line=$(grep -E "^0*$LEAVING_MEMBER, " <<<"$members") || return 0
  [[ $line != *"${OWN_API%:*}:2380"* ]] || die "$NODE_NAME cannot lead its own removal"
  etcdctl member remove "$LEAVING_MEMBER" >/dev/null || return
  changed "removed etcd member $LEAVING_MEMBER"
}

# etcd refuses with "unhealthy cluster" until its members have been connected for some seconds.
retry 90 leave
retry 90 logged etcdctl endpoint health
retry 90 api_ready "$API"
