---
- name: Take an etcd snapshot
  hosts: masters
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Snapshot
      ansible.builtin.import_role: {name: kubernetes, tasks_from: snapshot}
