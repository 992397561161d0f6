# shellcheck shell=bash
# On the lead: records the new endpoint where joins, upgrades and kube-proxy look for it.
repoint_map kube-public cluster-info kubeconfig

proxy=$(retry 60 kube -n kube-system get daemonset kube-proxy --ignore-not-found -o name)
[[ -n $proxy ]] || exit 0
repoint_map kube-system kube-proxy kubeconfig.conf
restart_proxy_for_endpoint
