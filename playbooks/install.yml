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
    - name: Check
      ansible.builtin.import_role: {name: kubernetes, tasks_from: check}

- name: Set up the balancer
  ansible.builtin.import_playbook: balancer.yml

- name: Prepare the hosts, and the cluster if there is none
  hosts: masters:nodes
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Prepare
      ansible.builtin.import_role: {name: kubernetes, tasks_from: prepare}
    - name: Create
      ansible.builtin.import_role: {name: kubernetes, tasks_from: init}

- name: Join hosts to the control plane, one at a time
  hosts: masters
  gather_facts: false
  any_errors_fatal: true
  serial: 1
  tasks:
    - name: Join
      ansible.builtin.import_role: {name: kubernetes, tasks_from: join}

- name: Keep the control-plane hosts from ever serving a second cluster
  hosts: masters
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Fence
      ansible.builtin.import_role: {name: kubernetes, tasks_from: fence}

- name: Join the workers
  hosts: nodes:!masters
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Join
      ansible.builtin.import_role: {name: kubernetes, tasks_from: join}

- name: Set up the pod network
  ansible.builtin.import_playbook: network.yml
