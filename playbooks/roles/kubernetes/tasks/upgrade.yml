---
# First, because the new kubeadm may refuse the old runtime.
- name: Set up the runtime
  ansible.builtin.import_tasks: runtime.yml

- name: Upgrade with kubeadm
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: upgrade.sh
    inputs:
      KUBEADM_CONFIG: "{{ lookup('ansible.builtin.template', 'upgrade.yml.j2') }}"
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"

- name: Replace the kubelet
  ansible.builtin.import_tasks: kubelet.yml

- name: Wait for this host's API server
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: settle.sh
  when: kube_is_master | bool
  changed_when: false
