---
- name: Remove a member from etcd
  hosts: masters
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Leave
      ansible.builtin.import_role: {name: kubernetes, tasks_from: leave-etcd}
