# shellcheck shell=bash
# Configures containerd, after installing it from its archives if those were fetched.
# Restarting it leaves containers running.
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

list_images "$KUBEADM_CONFIG"
pause=$(grep /pause: <<<"$IMAGES")
put /etc/containerd/config.toml "${CONTAINERD_CONFIG//@PAUSE_IMAGE@/"$pause"}" 600

dropin=/etc/systemd/system/containerd.service.d/ooinstall.conf
put $dropin "[Service]
EnvironmentFile=-$STATE/proxy.env"

# containerd reads these at each pull.
hosts=()
while read -r name; do
  hosts+=("/etc/containerd/certs.d/$name/hosts.toml")
  put "${hosts[-1]}" "$(name=$name awk '/^# registry / {on = $3 == ENVIRON["name"]} on' <<<"$REGISTRIES")" 600
done < <(sed -n 's/^# registry //p' <<<"$REGISTRIES")
while read -r path; do
  if [[ -f $path && " ${hosts[*]} " != *" $path "* ]]; then
    keep_if_edited "$path"
    rm "$path"
    changed "removed $path"
  fi
done < <(entries created | grep '^/etc/containerd/certs.d/')

run_unit containerd.service restart /etc/containerd/config.toml $dropin "$STATE/proxy.env"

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
