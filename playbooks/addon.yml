---
- name: Apply an add-on
  hosts: masters
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Apply
      ansible.builtin.import_role: {name: kubernetes, tasks_from: addon}
