---
- name: Set up the local balancers
  hosts: masters:nodes
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Balance
      ansible.builtin.import_role: {name: kubernetes, tasks_from: local-balancer}
