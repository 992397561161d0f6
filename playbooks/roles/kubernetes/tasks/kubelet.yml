---
- name: Install the kubelet
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: kubelet.sh
    libraries: [lib-kubelet.sh, lib-control-plane.sh]
    inputs: "{{ kube_kubelet_inputs | combine(kube_master_inputs) }}"
    kube_master_inputs:
      ETCD_DATA: "{{ kube_cluster.etcd.local.dataDir | default('/var/lib/etcd') }}"
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"
