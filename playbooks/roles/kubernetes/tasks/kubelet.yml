---
- name: Install the kubelet
  bash_step:
    script: kubelet.sh
    libraries: [lib-change.sh, lib-kubelet.sh, lib-control-plane.sh]
    inputs: "{{ own_inputs | combine(kube_kubelet_inputs) }}"
  vars:
    own_inputs:
      ETCD_DATA: "{{ kube_cluster.etcd.local.dataDir | default('/var/lib/etcd') }}"
