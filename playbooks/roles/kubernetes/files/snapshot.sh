# shellcheck shell=bash
# Saves an etcd snapshot as SNAPSHOT. The etcd pod can write only to its data folder.
[[ $SNAPSHOT == /* ]] || die "kube_snapshot_path must be an absolute path"
umask 077
staged=$ETCD_DATA/ooinstall-snapshot.db
trap 'rm -rf "$TMP" "$staged" "$staged.part"' EXIT
mkdir -p "${SNAPSHOT%/*}"
retry 60 logged etcdctl snapshot save "$staged"
replace "$staged" "$SNAPSHOT" 600
