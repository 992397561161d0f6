# shellcheck shell=bash
# Stops a master that the cluster has left out, for good, and keeps a copy of its data: it may have taken writes.
install_fence
"$(find_python)" -I "$STATE/fence.py" "the cluster has gone on without this host"
manifest=$(manifest_of etcd)
[[ -f $manifest ]] || manifest=$RESTORING/manifests/etcd.yaml
[[ -f $manifest ]] || exit 0
database=$(sed -n 's/.*--data-dir=//p' "$manifest")/member/snap/db
[[ -f $database ]] || exit 0
kept=/var/backups/ooinstall/before-restore-$(date -ur "$database" +%Y%m%dT%H%M%SZ)
(umask 077 && mkdir -p "$kept/member/snap")
cp "$database" "$kept/member/snap/db.part"
sync "$kept/member/snap/db.part"
mv "$kept/member/snap/db"{.part,}
notice "its former data is kept in $kept"
