# shellcheck shell=bash
# Installs the programs and the kubelet's unit. kubeadm starts it.
adopt /etc/kubernetes /etc/kubernetes/{pki,manifests} /var/lib/{kubelet,cni} /var/log/{pods,containers} /usr/libexec/kubernetes
! $MASTER || adopt "$ETCD_DATA"
# Until the new one has been seen to start.
FORMER=$STATE/former-kubelet
if is_member && ! has_program kubelet && [[ -f $STATE/applied/kubelet ]]; then
  mkdir -p "$FORMER"
  cp -alf /usr/local/bin/kubelet "$FORMER/program" 2>/dev/null || cp -af /usr/local/bin/kubelet "$FORMER/program"
  cp "$STATE/applied/kubelet" "$FORMER/version"
fi
for program in kubeadm kubectl kubelet; do install_program $program; done

# kubeadm writes over these.
if ! noted ran kubeadm; then
  for path in /var/lib/kubelet/{config.yaml,instance-config.yaml,kubeadm-flags.env}; do
    if noted foreign "$path"; then claim "$path"; fi
  done
fi

runs_former_kubelet() {
  local pid
  pid=$(systemctl show -p MainPID --value kubelet.service)
  [[ $pid != 0 && ! /proc/$pid/exe -ef /usr/local/bin/kubelet ]]
}

# A kubelet of another release may take the static pods for new ones. Beside the old ones they would find their ports
# taken, and once the old etcd is gone, the kubelet would wait half a minute for its API before it starts the new.
stop_control_plane() {
  local name
  stop_api
  for name in kube-controller-manager kube-scheduler etcd; do stop_containers $name || true; done
}

# One that rejects a setting ends at once. The user may have turned its health port off.
kubelet_stays_up() {
  local pid deadline=$((SECONDS + 20))
  pid=$(systemctl show -p MainPID --value kubelet.service)
  while [[ -d /proc/$pid ]]; do
    if ((SECONDS >= deadline)) || direct curl -fs -m 2 -o /dev/null http://127.0.0.1:10248/healthz; then return 0; fi
    sleep 0.3
  done
  return 1
}

# Without a kubelet, a control plane that was stopped would stay so, and nothing could pass on a correction.
put_former_kubelet_back() {
  local lines
  lines=$(last_lines_of_unit kubelet | cut -c-400 | sed 's/^/  /') || true
  mv -f "$FORMER/program" /usr/local/bin/kubelet
  mark kubelet "$(<"$FORMER/version")"
  rm -r "$FORMER"
  run_unit kubelet.service restart "${KUBELET_FILES[@]}"
  die "The kubelet did not start as $VERSION, so the former one is back. Its last lines:"$'\n'"$lines"$'\n'"$CORRECT_AND_UPGRADE"
}

write_kubelet_unit
# A member's settings change only where they can be rolled back.
# One that was adopted had them only in the file that an upgrade replaces.
if ! is_member || { noted taken over && [[ ! -f $KUBELET_OWN_SETTINGS ]]; }; then put_given "$KUBELET_OWN_SETTINGS"; fi
set_kernel_defaults
if is_member; then
  if $MASTER && is_behind_balancer && runs_former_kubelet; then stop_control_plane; fi
  # shellcheck disable=SC2034 # for last_lines_of_unit
  STARTED=$EPOCHSECONDS
  run_unit kubelet.service restart "${KUBELET_FILES[@]}"
  [[ ! -f $FORMER/version ]] || kubelet_stays_up || put_former_kubelet_back
  rm -rf "$FORMER"
else
  release_fence_if_reset
  enable_unit kubelet.service
  systemctl daemon-reload
  mark kubelet.service "$(digest "${KUBELET_FILES[@]}")"
fi
