---
- name: Install the kubelet
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: kubelet.sh
    inputs:
      KUBELET_UNIT: "{{ lookup('ansible.builtin.template', 'kubelet.service.j2') }}"
      NAMES_RESOLV_CONF: "{{ 'resolvConf' in kubelet_config }}"
      RESOLV_CONF: "{{ kubelet_config.resolvConf | default('') }}"
      ACCEPTS_CGROUP_V1: "{{ kube_waived_checks | length > 0 }}"
      ETCD_DATA: "{{ kube_cluster.etcd.local.dataDir | default('/var/lib/etcd') }}"
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"
