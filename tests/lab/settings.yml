# What only the lab needs; docs/lab.md gives the reasons.
kube_release_url: http://10.77.0.1/release
kube_image_repository: 10.77.0.1:5000/k8s
containerd_registries:
  "10.77.0.1:5000": http://10.77.0.1:5000
containerd_config:
  plugins:
    io.containerd.grpc.v1.cri: {restrict_oom_score_adj: true}
kubeadm_cluster_config:
  etcd: {local: {imageTag: 3.5.16-0}}
  apiServer:
    extraArgs: [{name: shutdown-send-retry-after, value: "true"}]
kubeadm_upgrade_config:
  node: {etcdUpgrade: false}
  apply: {etcdUpgrade: false}
kubelet_config:
  syncFrequency: 5s
  fileCheckFrequency: 2s
  imageGCHighThresholdPercent: 100
  evictionHard: {nodefs.available: "0%", imagefs.available: "0%", nodefs.inodesFree: "0%"}
kube_proxy_config:
  conntrack: {maxPerCore: 0}
