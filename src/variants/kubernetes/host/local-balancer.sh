# shellcheck shell=bash
# An HAProxy on loopback, in front of the masters. It has a unit of its own, so the host may run another.
unit=ooinstall-balancer.service
config=/etc/ooinstall/balancer.cfg
if ! is_given $config; then
  [[ $(server_of /etc/kubernetes/kubelet.conf) != https://127.0.0.1:* ]] || die "the kubelet still uses this host's balancer"
  withdraw_unit $unit $config
  exit 0
fi

install_haproxy
# The package starts its own, which would serve nothing.
if noted package haproxy && ! applied haproxy-package idle; then
  systemctl -q disable --now haproxy.service
  mark haproxy-package idle
fi
put_haproxy_config $config "${TEXT_OF[$config]}"
put_given /etc/systemd/system/$unit
run_unit $unit reload-or-restart $config
