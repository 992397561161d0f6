# shellcheck shell=bash
# The bridge network: this node's CNI file, and a unit that sets routes and masquerading at each boot.
range=$(name=$NODE_NAME awk '$1 == ENVIRON["name"] {print $2}' <<<"$NODES")
device=$(ip -o addr show to "$NODE_IP" | awk 'NR == 1 {print $2}')
[[ -n $device ]] || die "$NODE_IP is not an address of this host"

put "$STATE/routes" "$(name=$NODE_NAME awk '$1 != ENVIRON["name"] && NF > 2 {print $2, $3}' <<<"$NODES")"
put "$STATE/pod-network" "$POD_NETWORK"
unit=/etc/systemd/system/ooinstall-network.service
put $unit "[Unit]
Description=Routes and masquerading for Kubernetes pods
Wants=network-online.target
After=network-online.target systemd-networkd.service
# networkd drops routes that are not its own when it restarts.
PartOf=systemd-networkd.service
StartLimitIntervalSec=0

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/bash $STATE/pod-network ${POD_CIDR%%,*}
Restart=on-failure
RestartSec=5

[Install]
WantedBy=multi-user.target"

# Routes or rules that something else has removed are put back too.
if [[ $range == *:* ]]; then family=-6 iptables=ip6tables; else family=-4 iptables=iptables; fi
if [[ $(ip $family route show proto 79 | awk '{print $1, $3}' | sort) != "$(sort "$STATE/routes")" ]] ||
  ! $iptables -w -t nat -C POSTROUTING -j OOINSTALL 2>/dev/null; then
  mark ooinstall-network.service stale
fi
run_unit ooinstall-network.service restart $unit "$STATE"/{routes,pod-network}

put /etc/cni/net.d/10-ooinstall.conflist "$(
  cat <<E
{
  "cniVersion": "0.4.0",
  "name": "ooinstall",
  "plugins": [
    {
      "type": "bridge",
      "bridge": "cni0",
      "mtu": $(<"/sys/class/net/$device/mtu"),
      "isDefaultGateway": true,
      "hairpinMode": true,
      "ipam": {"type": "host-local", "ranges": [[{"subnet": "$range"}]], "dataDir": "/run/ooinstall-ipam"}
    },
    {"type": "portmap", "capabilities": {"portMappings": true}}
  ]
}
E
)"
