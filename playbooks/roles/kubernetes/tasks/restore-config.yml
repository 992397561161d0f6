---
- name: Leave kubeadm's settings
  bash_step:
    script: restore-config.sh
    inputs:
      KUBEADM_CONFIG: "{{ lookup('ansible.builtin.template', 'cluster.yml.j2') }}"
  changed_when: true
