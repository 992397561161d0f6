---
- name: Read the cluster's settings
  ansible.builtin.import_tasks: recorded.yml

- name: Send the files
  ansible.builtin.import_tasks: stage.yml
  when: "'files' in kube_parts"

# Hidden for the same reason as in runtime.yml.
- name: Change the settings, and undo them if they do not work
  bash_step:
    script: settings.sh
    libraries: [lib-change.sh, lib-files.sh, lib-runtime.sh, lib-kubelet.sh, lib-certificate.sh, lib-control-plane.sh]
    inputs: "{{ own_inputs | combine(kube_files_inputs, kube_runtime_inputs, kube_kubelet_inputs) }}"
  vars:
    own_inputs:
      PARTS: "{{ kube_parts }}"
      FILE_READERS: "{{ kube_file_readers }}"
      KUBEADM_CONFIG: "{{ lookup('ansible.builtin.template', 'running.yml.j2') }}"
      PROXY_ENV: "{{ lookup('ansible.builtin.template', 'proxy.env.j2') }}"
      IN_POOL: "{{ kubelet_config != kube_shared_kubelet_config }}"
      NAMES: "{{ kube_running_names }}"
      DROPS_NAMES: "{{ kube_dropped_names | length > 0 }}"
      KEEPS_ETCD_TAG: "{{ kube_cluster.etcd.local.imageTag is not defined }}"
  no_log: true
  ignore_errors: true
  ignore_unreachable: true
  register: kube_step

- name: Show what came of the settings
  ansible.builtin.import_tasks: outcome.yml
