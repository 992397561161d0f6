---
- name: Check the settings before any host changes
  hosts: masters:nodes
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Check
      ansible.builtin.import_role: {name: kubernetes, tasks_from: check}
