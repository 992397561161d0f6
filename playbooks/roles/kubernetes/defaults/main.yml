---
kube_api_port: 6443
# Where each host's own balancer listens, on loopback, if there are several masters and no master_lb
kube_local_balancer_port: 7443
# An address for clients, which one of the masters holds
kube_virtual_ip: ""
kube_release_url: https://dl.k8s.io/release
kube_image_repository: registry.k8s.io

# vxlan, bridge, flannel, calico, cilium, manifest or none.
# An install chooses between the first two, and writes that into the config.
kube_network: bridge
kube_vxlan_port: 4789
# The pods' MTU; by default the smallest of the nodes' interfaces, less the tunnel's headers
kube_network_mtu: ""
# The ranges outside the cluster that may reach pods directly
kube_pod_clients: []
# An absolute path on the control machine, or a URL
kube_network_manifest: ""

# Whether ooinstall opens a host's own firewall
kube_manage_firewall: true

# auto, package or archive
containerd_source: auto
containerd_release_url: https://github.com/containerd/containerd/releases/download
containerd_version: 2.3.7
runc_release_url: https://github.com/opencontainers/runc/releases/download
runc_version: 1.5.3
cni_release_url: https://github.com/containernetworking/plugins/releases/download
cni_version: 1.10.0

# Only for charts among the add-ons
helm_release_url: https://get.helm.sh
helm_version: 4.3.2

# Merged over our settings: maps key by key, lists appended.
kubeadm_cluster_config: {}
kubeadm_init_config: {}
kubeadm_join_config: {}
kubeadm_upgrade_config: {}
kubelet_config: {}
# That of the whole cluster, where ooinstall has merged a role's or a host's own into kubelet_config
kube_shared_kubelet_config: "{{ kubelet_config }}"
kube_proxy_config: {}
containerd_config: {}

# Registry name -> the URL that serves it, or a map of `url` and settings for containerd's hosts.toml
containerd_registries: {}
