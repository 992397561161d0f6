# shellcheck shell=bash
# Our own pod networks: this node's CNI file, and a service that keeps its routes and rules in place.
range=$(name=$NODE_NAME awk '$1 == ENVIRON["name"] {print $2}' <<<"$NODES")
headers=0
if [[ $NETWORK == vxlan && $NODE_IP == *:* ]]; then headers=70; elif [[ $NETWORK == vxlan ]]; then headers=50; fi
mtu=${MTU:-$((LINK_MTU - headers))}

# Outside a tunnel, a node may send from any address that its interface has.
[[ $NETWORK == bridge ]] || ALIASES=()

put "$STATE/network" "$(printf '%s=%q\n' format 2 network "$NETWORK" pods "${POD_CIDR%%,*}" range "$range" \
  address "$NODE_IP" mtu "$mtu" port "$PORT" tuning "$PORT/$MTU" \
  clients "$(IFS=+ && echo "${CLIENTS[*]}")" aliases "${ALIASES[*]}")"
put "$STATE/routes" "$(name=$NODE_NAME awk '$1 != ENVIRON["name"] && NF > 2 {print $2, $3}' <<<"$NODES")"
put "$STATE/pod-network" "$POD_NETWORK"
unit=/etc/systemd/system/ooinstall-network.service
put $unit "[Unit]
Description=Routes and rules for Kubernetes pods
Wants=network-online.target
After=network-online.target
Before=kubelet.service
StartLimitIntervalSec=0

[Service]
ExecStartPre=/bin/bash $STATE/pod-network
ExecStart=/bin/sh -c 'while sleep 10; do /bin/bash $STATE/pod-network; done'
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target"
run_unit ooinstall-network.service restart $unit "$STATE"/{network,routes,pod-network}

put /etc/cni/net.d/10-ooinstall.conflist "$(
  cat <<E
{
  "cniVersion": "0.4.0",
  "name": "ooinstall",
  "plugins": [
    {
      "type": "bridge",
      "bridge": "cni0",
      "mtu": $mtu,
      "forceAddress": true,
      "isDefaultGateway": true,
      "hairpinMode": true,
      "ipam": {"type": "host-local", "ranges": [[{"subnet": "$range"}]], "dataDir": "/run/ooinstall-ipam"}
    },
    {"type": "portmap", "capabilities": {"portMappings": true}}
  ]
}
E
)"
