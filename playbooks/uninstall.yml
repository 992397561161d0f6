---
- name: Uninstall
  hosts: masters:nodes:lb
  gather_facts: false
  tasks:
    - name: Uninstall
      ansible.builtin.import_role: {name: kubernetes, tasks_from: uninstall}
