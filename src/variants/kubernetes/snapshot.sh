# shellcheck shell=sh disable=SC2154
# The etcd pod can write only to its data folder.
pki=/etc/kubernetes/pki/etcd
manifest=/etc/kubernetes/manifests/etcd.yaml
staged=$(sed -n 's/.*--data-dir=//p' $manifest)/ooinstall-snapshot.db
$client -n kube-system exec "etcd-$(sed -n 's/.*- --name=//p' $manifest)" -- etcdctl --cacert $pki/ca.crt \
  --cert $pki/healthcheck-client.crt --key $pki/healthcheck-client.key snapshot save "$staged" &&
  mv "$staged" "$snapshot"
