---
- name: Configure containerd
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: runtime.sh
    inputs:
      KUBEADM_CONFIG: "{{ lookup('ansible.builtin.template', 'cluster.yml.j2') }}"
      CONTAINERD_CONFIG: "{{ lookup('ansible.builtin.template', 'containerd.toml.j2') }}"
      CONTAINERD_UNIT: "{{ lookup('ansible.builtin.file', 'containerd.service') }}"
      REGISTRIES: "{{ lookup('ansible.builtin.template', 'registries.j2') }}"
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"
