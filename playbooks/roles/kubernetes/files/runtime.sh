# shellcheck shell=bash
# Configures containerd. Restarting it leaves containers running.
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
    rm "$path"
    changed "removed $path"
  fi
done < <(entries created | grep '^/etc/containerd/certs.d/')

run_unit containerd.service restart /etc/containerd/config.toml $dropin "$STATE/proxy.env"
