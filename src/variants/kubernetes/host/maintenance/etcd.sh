# shellcheck shell=bash
# Moves this master's etcd to ETCD_VERSION. If it does not come up, the old one is put back.
manifest=$(manifest_of etcd)
image=$(etcd_image "$ETCD_VERSION")
[[ $image != "$(image_in "$manifest")" ]] || exit 0

restart_with() { # MANIFEST
  local old
  mapfile -t old < <(containers_of etcd)
  stop_serving
  replace "$1" "$manifest" 600
  systemctl start kubelet.service
  await_pod etcd 2 "${old[@]}"
}

cp "$manifest" "$TMP/old.yaml"
sed "s|^\( *image: \).*|\1$image|" "$manifest" >"$TMP/new.yaml"
# Edits by hand are kept, and stay known as such.
if noted wrote "$(digest "$manifest") $manifest"; then note wrote "$(digest "$TMP/new.yaml") $manifest"; fi
restart_with "$TMP/new.yaml" && cmp -s "$TMP/new.yaml" "$manifest" && exit 0
lines=$(last_lines_of_pod etcd || true)
restart_with "$TMP/old.yaml" || die "etcd came up neither as $image nor again as it was. Its last lines:"$'\n'"$lines"
die "etcd did not come up as $image, and runs as before. Its last lines:"$'\n'"$lines"
