# shellcheck shell=bash
# Configures containerd, after installing it from its archives if those were fetched.
# Restarting it leaves containers running.
raise_inotify_limit
allow_signals_in_execs

# On a host that was adopted, only a change of its settings replaces the config that it came with.
if noted taken over && is_member && ! is_claimed /etc/containerd/config.toml; then exit 0; fi
if [[ -f $ARCHIVES/containerd.tgz ]]; then
  note_unit containerd.service
  note runtime archive
  mark containerd.service stale
  unpack "$ARCHIVES/containerd.tgz"
  for program in containerd containerd-shim-runc-v2 ctr; do
    claim /usr/local/bin/$program
    replace "$ARCHIVES/unpacked/bin/$program" /usr/local/bin/$program 755
  done
  claim /usr/local/sbin/runc
  replace "$ARCHIVES/runc" /usr/local/sbin/runc 755
  put /etc/systemd/system/containerd.service "$CONTAINERD_UNIT"
  mark containerd "$(<"$ARCHIVES/versions")"
  rm -r "$ARCHIVES"
fi

write_containerd_config
write_registries
run_unit containerd.service restart "${CONTAINERD_FILES[@]}"

# What containerd holds before our first pull is the user's.
if ! noted listed containerd; then
  present=$(ctr -n k8s.io images ls -q)
  for image in $present; do note foreign-image "$image"; done
  if ! noted ran kubeadm; then
    present=$(ctr -n k8s.io containers ls -q)
    for container in $present; do note foreign-container "$container"; done
  fi
  note listed containerd
fi
