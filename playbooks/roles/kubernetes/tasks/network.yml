---
- name: Read the nodes' pod ranges
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: ranges.sh
    inputs:
      WANTED: "{{ ansible_play_batch | map('extract', hostvars, 'kube_node_name') | list }}"
  delegate_to: "{{ kube_lead }}"
  run_once: true
  when: kube_network == 'bridge'
  register: kube_ranges
  changed_when: false

- name: Set up the bridge and routes
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: network.sh
    inputs:
      NODES: "{{ kube_ranges.stdout }}"
      POD_CIDR: "{{ kube_pod_cidr }}"
      POD_NETWORK: "{{ lookup('ansible.builtin.file', 'pod-network') }}"
  when: kube_network == 'bridge'
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"

- name: Apply the network manifest
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: manifest.sh
    inputs:
      URL: "{{ kube_network_manifest if kube_network_manifest is url else '' }}"
      MANIFEST: "{{ '' if kube_network_manifest is url else lookup('ansible.builtin.file', kube_network_manifest) }}"
  delegate_to: "{{ kube_lead }}"
  run_once: true
  when: kube_network == 'manifest'
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"
