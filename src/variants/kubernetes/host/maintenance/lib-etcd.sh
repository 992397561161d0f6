# shellcheck shell=bash
# etcd's quota, alarms and lead, on this master's own member. None of it needs the API, which an alarm may keep from starting.

member_etcdctl() {
  local id pki=/etc/kubernetes/pki/etcd
  for id in $(containers_of etcd); do
    is_running "$id" || continue
    ctr -n k8s.io tasks exec --exec-id "ooinstall-$$-$RANDOM" "$id" etcdctl --command-timeout 10m --cacert $pki/ca.crt \
      --cert $pki/healthcheck-client.crt --key $pki/healthcheck-client.key "$@"
    return
  done
  echo "etcd does not run" >&2
  return 1
}

etcd_metric() { ask_etcd /metrics | awk -v name="$1" '$1 == name {printf "%.0f\n", $2}'; } # NAME
database_size() { etcd_metric etcd_mvcc_db_total_size_in_bytes; }
is_nearly_full() { (($(database_size) * 10 > $(etcd_metric etcd_server_quota_backend_bytes) * 9)); }

restart_with_quota() { # BYTES; if it does not come up, it is put back
  local manifest old lines
  manifest=$(manifest_of etcd)
  cp "$manifest" "$TMP/old.yaml"
  sed -e '/^ *- --quota-backend-bytes=/d' -e "/^ *- --peer-trusted-ca-file=/{p;s/--.*/--quota-backend-bytes=$1/}" "$manifest" >"$TMP/new.yaml"
  mapfile -t old < <(containers_of etcd)
  hand_over_virtual_ip
  replace "$TMP/new.yaml" "$manifest" 600
  await_pod etcd 2 "${old[@]}" && return
  lines=$(last_lines_of_pod etcd || true)
  replace "$TMP/old.yaml" "$manifest" 600
  die "etcd did not come up with a quota of $1 bytes. Its last lines:"$'\n'"$lines"
}

disarm_etcd() { retry 120 logged member_etcdctl alarm disarm; }

# Restored data has the alarms of the members that it came from, and may fill the quota that raised one.
make_restored_etcd_writable() {
  local quota
  if is_nearly_full; then retry 60 logged member_etcdctl defrag; fi
  if is_nearly_full; then
    quota=$((2 * $(database_size)))
    restart_with_quota $quota >/dev/null
    notice "the data fills etcd's quota, which is now $quota bytes; set etcd's \`quota-backend-bytes\` to that or more in the config, and run \`ooinstall apply\`"
  fi
  disarm_etcd
}
