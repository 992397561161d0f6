---
- name: Read the cluster's settings
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: recorded.sh
  delegate_to: "{{ kube_lead }}"
  run_once: true
  register: kube_recorded
  changed_when: false
