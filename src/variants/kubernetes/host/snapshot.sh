# shellcheck shell=sh disable=SC2154
# Through containerd, so that it needs no API. The etcd pod can write only to its data folder.
pki=/etc/kubernetes/pki/etcd
manifest=/etc/kubernetes/manifests/etcd.yaml
data=$(sed -n 's/.*--data-dir=//p' $manifest)
pod=etcd-$(sed -n 's/.*- --name=//p' $manifest)
running=$(ctr -n k8s.io tasks ls | awk '$3 == "RUNNING" {print $1}')
container=$(ctr -n k8s.io containers ls -q "labels.\"io.kubernetes.pod.name\"==$pod,labels.\"io.kubernetes.container.name\"==etcd" |
  grep -xF "$running" | head -n 1)
[ -n "$container" ] || { echo "etcd does not run there" >&2; exit 1; }

# What a power cut left.
find "$data" -maxdepth 1 -name 'ooinstall-snapshot*' -mmin +120 -delete
# A full disk would stop etcd.
needed=$(($(du -k "$data/member/snap/db" | cut -f1) + 200 * 1024))
if [ "$(df -Pk "$data" | awk 'NR == 2 {print $4}')" -lt $needed ]; then
  echo "$data needs $((needed / 1024)) MiB free for it" >&2
  exit 1
fi
staged=$data/ooinstall-snapshot-$$.db
trap 'rm -f "$staged" "$staged.part"' EXIT
# Its output is kept from the connection, whose loss would leave it running.
said=$(ctr -n k8s.io tasks exec --exec-id "ooinstall-$$" "$container" etcdctl --cacert $pki/ca.crt \
  --cert $pki/healthcheck-client.crt --key $pki/healthcheck-client.key snapshot save "$staged" 2>&1) ||
  { echo "$said" | tail -n 1 >&2; exit 1; }
mv "$staged" "$snapshot"
