---
- name: Check hosts and downloads before installing anything
  hosts: masters:nodes
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Inspect
      ansible.builtin.import_role: {name: kubernetes, tasks_from: inspect}
    - name: Download
      ansible.builtin.import_role: {name: kubernetes, tasks_from: download}

- name: Set up the balancer
  ansible.builtin.import_playbook: balancer.yml

- name: Prepare hosts and create the cluster
  hosts: masters:nodes
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Prepare
      ansible.builtin.import_role: {name: kubernetes, tasks_from: prepare}
    - name: Create
      ansible.builtin.import_role: {name: kubernetes, tasks_from: init}

- name: Join masters, one at a time
  hosts: masters
  gather_facts: false
  any_errors_fatal: true
  serial: 1
  tasks:
    - name: Join
      ansible.builtin.import_role: {name: kubernetes, tasks_from: join}

- name: Join nodes
  hosts: nodes:!masters
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Join
      ansible.builtin.import_role: {name: kubernetes, tasks_from: join}

- name: Set up the pod network
  ansible.builtin.import_playbook: network.yml
