---
- name: Set up the virtual address
  hosts: masters
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Hold
      ansible.builtin.import_role: {name: kubernetes, tasks_from: virtual-ip}
