# shellcheck shell=bash
# Makes room for the snapshot.
find_data
rm -rf "$STAGE"
mkdir -p "$DATA"
# The snapshot, the database that is made of it, and etcd's logs.
needed=$((2 * SIZE / 1048576 + 300))
(($(df -Pk "$DATA" | awk 'NR == 2 {print $4}') >= needed * 1024)) || die "$DATA needs $needed MiB free, since the present data is kept"

mkdir -m 700 "$STAGE"
echo "$STAGE/snapshot.db"
echo "$(flag_of etcd name)=$(flag_of etcd initial-advertise-peer-urls)"
