---
- name: Remove pods and images
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: uninstall-pods.sh
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"

- name: Remove routes and firewall rules
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: uninstall-network.sh
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"

- name: Remove files and packages
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: uninstall.sh
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"
