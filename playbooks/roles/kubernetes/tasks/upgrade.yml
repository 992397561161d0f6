---
# First, because the new kubeadm may refuse the old runtime.
- name: Set up the runtime
  ansible.builtin.import_tasks: runtime.yml

- name: Upgrade with kubeadm
  bash_step:
    script: upgrade.sh
    libraries: [lib-change.sh, lib-control-plane.sh]
    inputs:
      KUBEADM_CONFIG: "{{ lookup('ansible.builtin.template', 'upgrade.yml.j2') }}"

- name: Replace the kubelet
  ansible.builtin.import_tasks: kubelet.yml

- name: Wait for this host's API server
  bash_step:
    script: settle.sh
  when: kube_is_master | bool
