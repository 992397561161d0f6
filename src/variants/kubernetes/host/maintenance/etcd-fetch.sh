# shellcheck shell=bash
# Pulls the image of ETCD_VERSION.
image=$(etcd_image "$ETCD_VERSION")

# ctr lacks the credentials in containerd's config, so kubeadm is the fallback.
if ! proxied timeout 600 ctr -n k8s.io images pull --hosts-dir /etc/containerd/certs.d "$image" >/dev/null 2>&1; then
  recorded_config | sed -e '/^  local:/,/^[^ ]/{/^    imageTag:/d}' -e "/^  local:/a\\    imageTag: ${image##*:}" >"$TMP/kubeadm.yml"
  logged kubeadm config images pull --config "$TMP/kubeadm.yml" || die "$image cannot be pulled, so etcd is as it was"
fi
