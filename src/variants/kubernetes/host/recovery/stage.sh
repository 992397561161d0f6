# shellcheck shell=bash
# Makes this member's data from the snapshot, with the tools of its own etcd.
find_data
[[ $(sha256sum <"$STAGE/snapshot.db") == "$SHA256 "* ]] || die "the snapshot was changed on its way here"
systemctl start containerd.service
image=$(image_in "$(find_manifest etcd)")

# ctr lacks the logins in containerd's config. kubeadm has them, and pulls the whole control plane.
pull_by_kubeadm() {
  local api_server
  api_server=$(image_in "$(find_manifest kube-apiserver)")
  cat >"$TMP/kubeadm.yml" <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: ${api_server##*:}
imageRepository: ${api_server%/*}
dns: {disabled: true}
etcd: {local: {imageRepository: "${image%/*}", imageTag: "${image##*:}"}}
END
  logged kubeadm config images pull --config "$TMP/kubeadm.yml"
}

[[ -n $(ctr -n k8s.io images ls -q "name==$image") ]] ||
  proxied timeout 600 ctr -n k8s.io images pull --hosts-dir /etc/containerd/certs.d "$image" >/dev/null 2>&1 ||
  pull_by_kubeadm

in_image() { ctr -n k8s.io run --rm --mount "type=bind,src=$STAGE,dst=/stage,options=rbind:rw" "$image" "ooinstall-$$-$RANDOM" "$@"; }
# Kubernetes' images of etcd 3.5 lack etcdutl, and the etcdctl of 3.6 can no longer restore.
tool=etcdutl
in_image $tool --help >/dev/null 2>&1 || tool=etcdctl

# Clients resume from the last revision that they saw, so the new one must be beyond any that this cluster has had,
# also after earlier restores. REVISION grows with the time, faster than any cluster writes.
logged in_image $tool snapshot status /stage/snapshot.db --write-out json
taken_at=$(sed -n 's/.*"revision": *\([0-9]*\).*/\1/p' "$TMP/log")
[[ -n $taken_at ]] || die "$tool cannot read the snapshot: $(tail -n 3 "$TMP/log")"
flags=(--mark-compacted --bump-revision $((REVISION > taken_at ? REVISION - taken_at : 1000000000)))
$IS_SEALED || flags+=(--skip-hash-check)

logged in_image $tool snapshot restore /stage/snapshot.db --data-dir /stage/data "${flags[@]}" \
  --name "$(flag_of etcd name)" --initial-advertise-peer-urls "$(flag_of etcd initial-advertise-peer-urls)" \
  --initial-cluster "$MEMBERS" --initial-cluster-token "ooinstall-$REVISION"
rm "$STAGE/snapshot.db"
sync -f "$STAGE"
