---
- name: Pull images
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: images.sh
    inputs:
      KUBEADM_CONFIG: "{{ lookup('ansible.builtin.template', 'cluster.yml.j2') }}"
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"
