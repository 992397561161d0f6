---
- name: Have kubeadm check the settings
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: check.sh
    inputs:
      KUBEADM_CONFIG: "{{ lookup('ansible.builtin.template', 'cluster.yml.j2', template_vars={'kube_shared_kubelet_config': kubelet_config}) }}"
  changed_when: false
