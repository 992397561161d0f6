# shellcheck shell=bash
# Pulls the wanted version's images ahead of need, all at once; kubeadm would take them one by one.
# It has a folder of its own, and so may run beside the rest of a script.
pull_images() (
  applied images "$VERSION" && exit 0
  list_images
  local config=$TMP/images.yml TMP=$TMP/pull
  mkdir "$TMP"
  $MASTER || IMAGES=$(grep -E '/(pause|kube-proxy):' <<<"$IMAGES")
  # ctr lacks the credentials in containerd's config, so kubeadm is the fallback.
  proxied xargs -P 0 -n 1 timeout 600 ctr -n k8s.io images pull --hosts-dir /etc/containerd/certs.d <<<"$IMAGES" >/dev/null 2>&1 ||
    retry 20 logged wanted_kubeadm config images pull --config "$config"
  mark images "$VERSION"
  changed "pulled images"
)
