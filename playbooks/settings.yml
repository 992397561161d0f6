---
- name: Change the settings of running hosts
  hosts: masters:nodes
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Change
      ansible.builtin.import_role: {name: kubernetes, tasks_from: settings}
