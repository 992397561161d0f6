# shellcheck shell=bash
# containerd's settings.
CONTAINERD_DROPIN=/etc/systemd/system/containerd.service.d/ooinstall.conf
# It restarts when one of these changes, and leaves containers running.
# shellcheck disable=SC2034
CONTAINERD_FILES=(/etc/containerd/config.toml "$CONTAINERD_DROPIN" "$STATE/proxy.env")

write_containerd_config() {
  local pause
  ! noted unread containerd ||
    die "this host was adopted with a containerd config that ooinstall could not read: remove the host and add it again, or undo this edit"
  list_images "$KUBEADM_CONFIG"
  pause=$(grep /pause: <<<"$IMAGES")
  put /etc/containerd/config.toml "${CONTAINERD_CONFIG//@PAUSE_IMAGE@/"$pause"}" 600
  put $CONTAINERD_DROPIN "[Service]
EnvironmentFile=-$STATE/proxy.env"
}

# containerd reads these at each pull.
write_registries() {
  local name path hosts=()
  while read -r name; do
    hosts+=("/etc/containerd/certs.d/$name/hosts.toml")
    put "${hosts[-1]}" "$(name=$name awk '/^# registry / {on = $3 == ENVIRON["name"]} on' <<<"$REGISTRIES")" 600
  done < <(sed -n 's/^# registry //p' <<<"$REGISTRIES")
  while read -r path; do
    if [[ -f $path && " ${hosts[*]} " != *" $path "* ]] && ! noted shipped "$path"; then discard "$path"; fi
  done < <(entries created | grep '^/etc/containerd/certs.d/')
}
