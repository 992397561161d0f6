---
- name: Change the settings that the cluster itself keeps
  hosts: masters
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Change
      ansible.builtin.import_role: {name: kubernetes, tasks_from: settings-shared}
