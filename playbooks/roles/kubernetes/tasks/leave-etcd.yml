---
- name: Remove the etcd member
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: leave-etcd.sh
    inputs:
      LEAVING_NAME: "{{ kube_leaving_name | default('') }}"
      LEAVING_IP: "{{ kube_leaving_ip | default('') }}"
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"
