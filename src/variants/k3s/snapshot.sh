# shellcheck shell=sh disable=SC2154
# Later releases ask the running server, and look for it on the usual port.
set --
if k3s etcd-snapshot save --help 2>&1 | grep -q -- --etcd-server; then set -- --etcd-server "$own_server"; fi
# k3s chooses the file's name itself, and puts its notes beside the folder.
trap 'rm -rf "$snapshot.part"' EXIT
mkdir -p "$snapshot.part/snapshots" && k3s etcd-snapshot save --dir "$snapshot.part/snapshots" "$@" || exit
cd "$snapshot.part/snapshots" || exit
# The server's own settings may have it compressed.
for packed in *.zip; do
  [ ! -f "$packed" ] || { python3 -m zipfile -e "$packed" . && rm "$packed"; } || exit
done
mv ./* "$snapshot"
