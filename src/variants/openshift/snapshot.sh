# shellcheck shell=sh disable=SC2154
# From 3.10 etcd is a static pod on the masters, which can write only below /var/lib/etcd.
if [ -f /etc/origin/node/pods/etcd.yaml ]; then run='master-exec etcd etcd'; else run=; fi
$run env ETCDCTL_API=3 etcdctl --cacert /etc/etcd/ca.crt --cert /etc/etcd/peer.crt --key /etc/etcd/peer.key \
  --endpoints "https://$address:2379" snapshot save /var/lib/etcd/ooinstall-snapshot.db &&
  mv /var/lib/etcd/ooinstall-snapshot.db "$snapshot"
