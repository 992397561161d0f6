# shellcheck shell=bash
# Moves this master's etcd to ETCD_VERSION. If it does not come up, the old one is put back.
TAG=$ETCD_VERSION-0
manifest=$(manifest_of etcd)
old_image=$(image_in "$manifest")
image=${old_image%:*}:$TAG
[[ $image != "$old_image" ]] || exit 0

# ctr lacks the credentials in containerd's config, so kubeadm is the fallback.
if ! proxied timeout 600 ctr -n k8s.io images pull --hosts-dir /etc/containerd/certs.d "$image" >/dev/null 2>&1; then
  recorded_config | sed -e '/^  local:/,/^[^ ]/{/^    imageTag:/d}' -e "/^  local:/a\\    imageTag: $TAG" >"$TMP/kubeadm.yml"
  logged kubeadm config images pull --config "$TMP/kubeadm.yml" || die "$image cannot be pulled, so etcd is as it was"
fi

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
trap '' PIPE HUP
restart_with "$TMP/new.yaml" && cmp -s "$TMP/new.yaml" "$manifest" && exit 0
lines=$(last_lines_of_pod etcd || true)
restart_with "$TMP/old.yaml" || die "etcd came up neither as $image nor again as it was. Its last lines:"$'\n'"$lines"
die "etcd did not come up as $image, and runs as before. Its last lines:"$'\n'"$lines"
