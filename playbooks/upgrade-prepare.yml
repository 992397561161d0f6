---
- name: Fetch the new version
  hosts: masters:nodes
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Download
      ansible.builtin.import_role: {name: kubernetes, tasks_from: download}
    - name: Check
      ansible.builtin.import_role: {name: kubernetes, tasks_from: check}
    - name: Pull
      ansible.builtin.import_role: {name: kubernetes, tasks_from: images}
