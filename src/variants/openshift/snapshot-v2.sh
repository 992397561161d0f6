# shellcheck shell=sh disable=SC2154
# These releases may keep their objects in etcd's v2 store, which `snapshot save` leaves out.
trap 'rm -rf "$snapshot.part"' EXIT
ETCDCTL_API=2 etcdctl backup --data-dir /var/lib/etcd --backup-dir "$snapshot.part" || exit
[ ! -f /var/lib/etcd/member/snap/db ] || cp /var/lib/etcd/member/snap/db "$snapshot.part/member/snap/" || exit
tar -C "$snapshot.part" -czf "$snapshot" .
