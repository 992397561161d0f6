---
- name: Remove the etcd member
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: leave-etcd.sh
    inputs:
      LEAVING_MEMBER: "{{ kube_leaving_member }}"
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"
