# shellcheck shell=bash
# Upgrades this host's control plane and kubelet settings. The kubelet itself follows in a later step.
is_member || die "this host is not a member of the cluster"
applied upgrade "$VERSION" && exit 0
install_program kubeadm
echo "$KUBEADM_CONFIG" >"$TMP/kubeadm.yml"

upgrade=(node)
if $MASTER; then
  retry 180 api_ready "$API"
  config=$(retry 60 recorded_config)
  # "apply" records the version before its last phases, so an interrupted one is run again.
  if ! grep -qxF "kubernetesVersion: $VERSION" <<<"$config" || applied upgrade "applying $VERSION"; then
    mark upgrade "applying $VERSION"
    upgrade=(apply --yes "$VERSION")
  fi
fi
# A starting API server may answer 403 or drop the connection; those failures come quickly.
retry 45 logged kubeadm upgrade "${upgrade[@]}" --config "$TMP/kubeadm.yml"
mark upgrade "$VERSION"
changed "kubeadm upgrade ${upgrade[0]}"
