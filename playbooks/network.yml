---
- name: Set up the pod network
  hosts: masters:nodes
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Connect
      ansible.builtin.import_role: {name: kubernetes, tasks_from: network}
