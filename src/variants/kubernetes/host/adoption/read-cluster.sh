# shellcheck shell=sh
# What a cluster that kubeadm made says of itself.
HOME=$(mktemp -d) || exit
trap 'rm -rf "$HOME"' EXIT
export HOME NO_PROXY='*' no_proxy='*'
kube() { kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 60s "$@"; }
kube -n kube-system get configmap kubeadm-config >/dev/null || exit
stored() { kube -n kube-system get configmap "$1" --ignore-not-found -o "jsonpath={.data.$2}"; }

give cluster stored kubeadm-config ClusterConfiguration
give kubelet stored kubelet-config kubelet
give proxy stored kube-proxy 'config\.conf'
give defaults kubeadm config print init-defaults --component-configs KubeletConfiguration,KubeProxyConfiguration
give nodes kube get nodes -o 'jsonpath={range .items[*]}{.metadata.name}{"\t"}{.metadata.labels}{"\t"}{.spec.taints}{"\t"}{.status.addresses}{"\t"}{.status.nodeInfo}{"\n"}{end}'
give daemon-sets kube get daemonsets --all-namespaces -o 'jsonpath={range .items[*]}{.metadata.namespace}/{.metadata.name} {.spec.template.spec.volumes[*].hostPath.path}{"\n"}{end}'
