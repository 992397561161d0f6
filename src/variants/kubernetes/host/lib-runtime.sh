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
  list_images
  pause=$(grep /pause: <<<"$IMAGES")
  put /etc/containerd/config.toml "${TEXT_OF[/etc/containerd/config.toml]//@PAUSE_IMAGE@/"$pause"}" 600
  put $CONTAINERD_DROPIN "[Service]
EnvironmentFile=-$STATE/proxy.env"
}

# containerd reads these at each pull.
write_registries() {
  local path optional text list='"ca" = ['
  for path in "${!TEXT_OF[@]}"; do
    [[ $path == /etc/containerd/certs.d/* ]] || continue
    text=${TEXT_OF[$path]}
    # A `ca` that is shipped may name a file of this host's own as well. containerd fails on one that is missing.
    while IFS= read -r optional; do
      [[ ! -f $optional ]] || text=${text//"$list"/"$list\"$optional\", "}
    done < <(sed -n 's/^# trusted if it is there: //p' <<<"$text")
    put "$path" "$text" 600
  done
  while read -r path; do
    if [[ -f $path ]] && ! is_given "$path" && ! noted shipped "$path"; then discard "$path"; fi
  done < <(entries created | grep '^/etc/containerd/certs.d/')
}

require_authorities() {
  local path
  for path in "${AUTHORITIES[@]}"; do
    [[ -f $path ]] || die "a registry's \`ca\` is not on the control machine, and this host has no $path"
  done
}
