# shellcheck shell=bash
# Makes room for the snapshot, and refuses one that this master could not decrypt.
find_data
rm -rf "$STAGE"
mkdir -p "$DATA"
# The snapshot, the database that is made of it, and etcd's logs.
needed=$((2 * SIZE / 1048576 + 300))
(($(df -Pk "$DATA" | awk 'NR == 2 {print $4}') >= needed * 1024)) || die "$DATA needs $needed MiB free, since the present data is kept"

keys_in() { grep -oE "secret\"?: *[\"']?[A-Za-z0-9+/=]+" | grep -oE '[A-Za-z0-9+/=]+$' || true; }
then=$(from_backup /etc/kubernetes/manifests/kube-apiserver.yaml | sed -n 's/^ *- --encryption-provider-config=//p')
if [[ -n $then ]]; then
  now=$(flag_of kube-apiserver encryption-provider-config)
  [[ -f $now ]] || die "the backup is encrypted as its host$then says, and this API server has no such settings"
  present=$(keys_in <"$now")
  while read -r key; do
    [[ $'\n'$present$'\n' == *$'\n'$key$'\n'* ]] ||
      die "$now has lost a key that the backup needs; add the keys from the backup's host$then to it, on every control-plane host"
  done < <(from_backup "$then" | keys_in)
fi

mkdir -m 700 "$STAGE"
echo "$STAGE/snapshot.db"
echo "$(flag_of etcd name)=$(flag_of etcd initial-advertise-peer-urls)"
