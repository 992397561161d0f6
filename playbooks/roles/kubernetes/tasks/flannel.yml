---
- name: Tell flannel each node's address
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: flannel.sh
  delegate_to: "{{ kube_lead }}"
  run_once: true
  when: kube_network == 'flannel'
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"
