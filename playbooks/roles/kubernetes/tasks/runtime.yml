---
# A registry's credentials may come from a vault, where ooinstall cannot learn them to mask them. So this task
# hides its script and, with it, its result; the next shows what the user needs of that.
- name: Configure containerd
  bash_step:
    script: runtime.sh
    libraries: [lib-runtime.sh, lib-inotify.sh, lib-apparmor.sh]
    inputs: "{{ own_inputs | combine(kube_runtime_inputs) }}"
  vars:
    own_inputs:
      KUBEADM_CONFIG: "{{ lookup('ansible.builtin.template', 'cluster.yml.j2') }}"
      CONTAINERD_UNIT: "{{ lookup('ansible.builtin.file', 'containerd.service') }}"
  no_log: true
  ignore_errors: true
  ignore_unreachable: true
  register: kube_step

- name: Show what came of containerd's settings
  ansible.builtin.import_tasks: outcome.yml
