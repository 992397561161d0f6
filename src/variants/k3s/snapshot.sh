# shellcheck shell=sh disable=SC2154
# k3s chooses the file's name itself, and puts its notes beside the folder.
mkdir -p "$snapshot.part/snapshots" &&
  k3s etcd-snapshot save --dir "$snapshot.part/snapshots" &&
  mv "$snapshot.part"/snapshots/* "$snapshot" &&
  rm -r "$snapshot.part"
