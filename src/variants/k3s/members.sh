# shellcheck shell=sh
# etcd listens on k3s's node address, which need not be the one that the config knows.
server=/var/lib/rancher/k3s/server
curl -gsS --noproxy '*' --max-time 5 --cacert $server/tls/etcd/peer-ca.crt \
  --cert $server/tls/etcd/peer-server-client.crt --key $server/tls/etcd/peer-server-client.key \
  "$(sed -n 's/^listen-peer-urls:.*[ ,]//p' $server/db/etcd/config)/members"
