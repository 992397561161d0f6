# shellcheck shell=bash
# Pulls the wanted version's images now, on all hosts at once, so that joins and upgrades need not.
applied images "$VERSION" && exit 0
list_images "$KUBEADM_CONFIG"
if $MASTER; then
  retry 20 logged direct "$KUBEADM" config images pull --config "$TMP/kubeadm.yml"
else
  # A node needs two of them. ctr lacks the credentials in containerd's config, so kubeadm is the fallback.
  while read -r image; do
    proxied timeout 600 ctr -n k8s.io images pull --hosts-dir /etc/containerd/certs.d "$image" >/dev/null ||
      logged direct "$KUBEADM" config images pull --config "$TMP/kubeadm.yml"
  done < <(grep -E '/(pause|kube-proxy):' <<<"$IMAGES")
fi
mark images "$VERSION"
changed "pulled images"
