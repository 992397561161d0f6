---
- name: Read the nodes' pod ranges
  bash_step:
    script: ranges.sh
    inputs:
      WANTED: "{{ ansible_play_batch | map('extract', hostvars, 'kube_node_name') | list }}"
  delegate_to: "{{ kube_lead }}"
  run_once: true
  when: kube_routes_pods | bool
  register: kube_ranges

- name: Read the interface's MTU and addresses
  bash_step:
    script: link.sh
  when: kube_routes_pods | bool
  register: kube_link

- name: Find the smallest MTU, and the nodes' other addresses
  ansible.builtin.set_fact:
    kube_link_mtu: "{{ links | map('first') | map('int') | min }}"
    kube_link_aliases: "{{ links | flatten | reject('match', '[0-9]+$') | list }}"
  vars:
    links: "{{ ansible_play_batch | map('extract', hostvars, ['kube_link', 'stdout']) | map('split') | list }}"
  run_once: true
  when: kube_routes_pods | bool

- name: Set up the pods' routes
  bash_step:
    script: network.sh
    inputs:
      NODES: "{{ kube_ranges.stdout }}"
      NETWORK: "{{ kube_network }}"
      PORT: "{{ kube_vxlan_port }}"
      MTU: "{{ kube_network_mtu }}"
      LINK_MTU: "{{ kube_link_mtu }}"
      ALIASES: "{{ kube_link_aliases }}"
      CLIENTS: "{{ kube_pod_clients }}"
      POD_CIDR: "{{ kube_pod_cidr }}"
      POD_NETWORK: "{{ lookup('ansible.builtin.file', 'pod-network') }}"
  when: kube_routes_pods | bool

- name: Prepare the nodes for a network add-on
  bash_step:
    script: flannel.sh
    libraries: [lib-flannel.sh]
  delegate_to: "{{ kube_lead }}"
  run_once: true
  when: kube_network == 'flannel'
