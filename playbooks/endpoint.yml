---
- name: Move the control-plane endpoint
  hosts: masters:nodes
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Move
      ansible.builtin.import_role: {name: kubernetes, tasks_from: endpoint}
