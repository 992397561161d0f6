# shellcheck shell=bash
# Our own pod networks: this node's CNI file, and a service that keeps its routes and rules in place.
files=(/etc/systemd/system/ooinstall-network.service "$STATE"/{network,routes,pod-network})
for path in "${files[@]}"; do put_given "$path"; done
run_unit ooinstall-network.service restart "${files[@]}"
put_given /etc/cni/net.d/10-ooinstall.conflist
