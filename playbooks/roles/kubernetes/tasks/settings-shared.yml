---
- name: Read the cluster's settings
  ansible.builtin.import_tasks: recorded.yml

- name: Store the settings in the cluster
  bash_step:
    script: settings-shared.sh
    libraries: [lib-change.sh]
    inputs:
      PARTS: "{{ kube_parts }}"
      KUBEADM_CONFIG: "{{ lookup('ansible.builtin.template', 'running.yml.j2') }}"
  when: inventory_hostname == kube_lead

- name: Note that they are stored
  bash_step:
    script: settings-noted.sh
    libraries: [lib-change.sh]
