---
- name: Install the kubelet
  bash_step: {script: "{{ kube_script }}"}
  vars:
    script: kubelet.sh
    libraries: [lib-kubelet.sh, lib-control-plane.sh]
    inputs: "{{ kube_kubelet_inputs | combine(kube_master_inputs) }}"
    kube_master_inputs:
      ETCD_DATA: "{{ kube_cluster.etcd.local.dataDir | default('/var/lib/etcd') }}"
