---
# A step is one script from files/, named by the task's `script` and given its `inputs` as shell variables.
# It travels on stdin, so a step costs one SSH round trip.
kube_script: "{{ lookup('ansible.builtin.template', 'script.j2') }}"

# Ansible would otherwise copy each script, with the user's settings, into the host's journal.
ansible_no_target_syslog: true

kube_is_master: "{{ inventory_hostname in groups.masters }}"
kube_endpoint: "{{ '[' ~ kube_api_host ~ ']' if ':' in kube_api_host else kube_api_host }}:{{ kube_api_port }}"
kube_wants_proxy: "{{ kube_http_proxy is defined or kube_https_proxy is defined }}"
kube_swap_allowed: "{{ not kubelet_config.failSwapOn | default(true) }}"
kube_routes_pods: "{{ kube_network in ['vxlan', 'bridge'] }}"
# A kubelet that is told to accept cgroup v1 would still be stopped by kubeadm's own check.
kube_waived_checks: "{{ [] if kubelet_config.failCgroupV1 | default(true) else ['SystemVerification'] }}"

kube_registration:
  name: "{{ kube_node_name }}"
  ignorePreflightErrors: "{{ kube_waived_checks }}"
  criSocket: unix:///run/containerd/containerd.sock
  kubeletExtraArgs:
    - {name: node-ip, value: "{{ kube_node_ip }}"}

kube_local_api:
  advertiseAddress: "{{ kube_node_ip }}"

kube_cluster_base:
  apiVersion: kubeadm.k8s.io/v1beta4
  kind: ClusterConfiguration
  kubernetesVersion: v{{ kube_version }}
  controlPlaneEndpoint: "{{ kube_endpoint }}"
  imageRepository: "{{ kube_image_repository }}"
  networking:
    podSubnet: "{{ kube_pod_cidr }}"
    serviceSubnet: "{{ kube_service_cidr }}"
  apiServer:
    certSANs: "{{ kube_cert_sans }}"

kube_cluster: "{{ kube_cluster_base | combine(kubeadm_cluster_config, recursive=true, list_merge='append_rp') }}"

kube_containerd_base:
  # containerd 1.6 and 1.7 read this layout, and 2.x converts it on loading.
  version: 2
  plugins:
    io.containerd.grpc.v1.cri:
      sandbox_image: "@PAUSE_IMAGE@"
      cni: {bin_dir: /opt/cni/bin, conf_dir: /etc/cni/net.d}
      registry: {config_path: /etc/containerd/certs.d}
      containerd:
        runtimes:
          runc:
            runtime_type: io.containerd.runc.v2
            options: {SystemdCgroup: true}
