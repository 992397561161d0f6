---
kube_api_port: 6443
kube_release_url: https://dl.k8s.io/release
kube_image_repository: registry.k8s.io

# bridge, manifest or none
kube_network: bridge
# An absolute path on the control machine, or a URL
kube_network_manifest: ""

# Merged over our settings: maps key by key, lists appended.
kubeadm_cluster_config: {}
kubeadm_init_config: {}
kubeadm_join_config: {}
kubeadm_upgrade_config: {}
kubelet_config: {}
kube_proxy_config: {}
containerd_config: {}

# Registry name -> the URL that serves it, or a map of `url` and settings for containerd's hosts.toml
containerd_registries: {}
