---
# The shell variables that every step has, beside its own `inputs`
kube_step_inputs:
  VERSION: v{{ kube_version }}
  API_URL: https://{{ kube_endpoint }}
  LEAD_API: https://{{ hostvars[kube_lead | default('')].kube_node_ip | default('') | with_port(kube_api_port) }}
  LEAD_NAME: "{{ hostvars[kube_lead | default('')].kube_node_name | default('') }}"
  OWN_API: https://{{ kube_node_ip | default('') | with_port(kube_api_port) }}
  NODE_NAME: "{{ kube_node_name | default('') }}"
  NODE_IP: "{{ kube_node_ip | default('') }}"
  MASTER: "{{ 'true' if kube_is_master | bool else 'false' }}"
  PROXY: "{{ 'true' if kube_wants_proxy | bool else 'false' }}"

# Ansible would otherwise copy each script, with the user's settings, into the host's journal.
ansible_no_target_syslog: true

kube_is_master: "{{ inventory_hostname in groups.masters }}"
kube_is_new_cluster: "{{ hostvars[kube_lead].kube_found.stdout | default('member') != 'member' }}"
kube_has_local_balancer: "{{ kube_local_balancers | default(false) | bool }}"
kube_has_virtual_ip: "{{ kube_virtual_ip | default('', true) != '' }}"
kube_endpoint_port: "{{ kube_local_balancer_port if kube_has_local_balancer | bool else kube_api_port }}"
kube_endpoint: "{{ kube_api_host | with_port(kube_endpoint_port) }}"
kube_wants_proxy: "{{ kube_http_proxy is defined or kube_https_proxy is defined }}"
kube_swap_allowed: "{{ not kubelet_config.failSwapOn | default(true) }}"
kube_routes_pods: "{{ kube_network in ['vxlan', 'bridge'] }}"
# A kubelet that is told to accept cgroup v1 would still be stopped by kubeadm's own check.
kube_waived_checks: "{{ [] if kubelet_config.failCgroupV1 | default(true) else ['SystemVerification'] }}"

kube_registration: "{{ kube_registration_base | combine({'taints': kube_node_taints} if kube_node_taints is defined else {}) }}"
kube_registration_base:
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

# A running cluster's certificates keep every name that has not left the config.
kube_running_names: >-
  {{ ((kube_recorded.stdout | from_yaml).apiServer.certSANs | default([]) | reject('in', kube_dropped_names) | list
  + kube_cluster.apiServer.certSANs) | unique }}

# The running cluster's settings, and those with the API's new names. Old ones stay, for clients that still use them.
kube_current: "{{ kube_recorded.stdout | from_yaml }}"
kube_old_host: "{{ ('//' ~ kube_current.controlPlaneEndpoint | default(kube_endpoint)) | urlsplit('hostname') }}"
kube_names: "{{ kube_current.apiServer.certSANs | default([]) + [kube_old_host, kube_api_host] + kube_cert_sans }}"
kube_named: "{{ kube_current | combine({'apiServer': {'certSANs': kube_names | unique}}, recursive=true) }}"

kube_kubelet_base: {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration}
kube_proxy_base: {apiVersion: kubeproxy.config.k8s.io/v1alpha1, kind: KubeProxyConfiguration}

# The inputs of lib-files.sh, lib-runtime.sh and lib-kubelet.sh
kube_files_inputs:
  SOURCES: "{{ kube_node_files | default([]) | map(attribute='src') | list }}"
  DESTINATIONS: "{{ kube_node_files | default([]) | map(attribute='dest') | list }}"
  MODES: "{{ kube_node_files | default([]) | map(attribute='mode') | list }}"
kube_runtime_inputs:
  CONTAINERD_CONFIG: "{{ lookup('ansible.builtin.template', 'containerd.toml.j2') }}"
  REGISTRIES: "{{ lookup('ansible.builtin.template', 'registries.j2') }}"
  AUTHORITIES: "{{ kube_registry_cas | default([]) | map(attribute='path') | list }}"
kube_kubelet_inputs:
  KUBELET_UNIT: "{{ lookup('ansible.builtin.template', 'kubelet.service.j2') }}"
  KUBELET_SETTINGS: "---\n{{ kube_kubelet_base | combine(kubelet_config) | to_json(sort_keys=true) }}"
  NAMES_RESOLV_CONF: "{{ 'resolvConf' in kubelet_config }}"
  RESOLV_CONF: "{{ kubelet_config.resolvConf | default('') }}"
  ACCEPTS_CGROUP_V1: "{{ kube_waived_checks | length > 0 }}"

# Those of lib-addon.sh
kube_addon_inputs:
  NAME: "{{ kube_addon_name }}"
  TIMEOUT: "{{ kube_timeout }}"
  HELM_URL: "{{ helm_release_url }}"
  HELM_VERSION: "{{ helm_version }}"
  DOWNLOADER: "{{ lookup('ansible.builtin.file', 'download.py') }}"
  PYTHON: "{{ ansible_facts.discovered_interpreter_python | default('python3') }}"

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
