---
- name: Set up the balancer
  hosts: lb
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Balance
      ansible.builtin.import_role: {name: kubernetes, tasks_from: balancer}
