---
- name: Prepare blank machines for the control plane
  hosts: masters
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Download
      ansible.builtin.import_role: {name: kubernetes, tasks_from: download}
    - name: Check
      ansible.builtin.import_role: {name: kubernetes, tasks_from: check}
    - name: Prepare
      ansible.builtin.import_role: {name: kubernetes, tasks_from: prepare}
    - name: Pull
      ansible.builtin.import_role: {name: kubernetes, tasks_from: images}
    - name: Describe
      ansible.builtin.import_role: {name: kubernetes, tasks_from: restore-config}
