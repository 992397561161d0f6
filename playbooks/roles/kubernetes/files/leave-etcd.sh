# shellcheck shell=bash
# Removes the etcd member named LEAVING_NAME, or whose peer address is LEAVING_IP.
[[ -n $LEAVING_NAME$LEAVING_IP ]] || die "set kube_leaving_name or kube_leaving_ip"
[[ $LEAVING_NAME != "$NODE_NAME" && $LEAVING_IP != "$NODE_IP" ]] || die "$NODE_NAME cannot lead its own removal"
[[ $LEAVING_IP != *:* ]] || LEAVING_IP=[$LEAVING_IP]

# A member that never started has no name, only a peer address.
leave() {
  local members id
  members=$(etcdctl member list) || return
  id=$(name=$LEAVING_NAME peer=https://$LEAVING_IP: awk -F', ' \
    '($3 != "" && $3 == ENVIRON["name"]) || index($4, ENVIRON["peer"]) == 1 {print $1}' <<<"$members")
  [[ -n $id ]] || return 0
  [[ $id != *$'\n'* ]] || { echo "the name and the address belong to different members" >&2; return 1; }
  etcdctl member remove "$id" >/dev/null || return
  changed "removed etcd member $id"
}

# etcd refuses with "unhealthy cluster" until its members have been connected for some seconds.
retry 90 leave
retry 90 logged etcdctl endpoint health
retry 90 api_ready "$API"
