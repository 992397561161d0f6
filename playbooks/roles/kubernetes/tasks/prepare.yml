---
- name: Prepare packages, the kernel and swap
  bash_step:
    script: system.sh
    libraries: [lib-forwarding.sh]
    inputs:
      NETWORK: "{{ kube_network }}"
      POD_CIDR: "{{ kube_pod_cidr }}"
      KEEP_SWAP: "{{ kube_swap_allowed | bool }}"

- name: Set up the local balancer
  ansible.builtin.import_tasks: local-balancer.yml
  when: kube_has_local_balancer | bool

- name: Send the files
  ansible.builtin.import_tasks: stage.yml

- name: Put the files in their places
  bash_step:
    script: files.sh
    libraries: [lib-files.sh]
    inputs: "{{ kube_files_inputs }}"
  when: kube_node_files is defined

- name: Set up the runtime
  ansible.builtin.import_tasks: runtime.yml

- name: Set up the kubelet
  ansible.builtin.import_tasks: kubelet.yml
