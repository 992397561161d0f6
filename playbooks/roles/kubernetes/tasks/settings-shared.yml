---
- name: Read the cluster's settings
  ansible.builtin.import_tasks: recorded.yml

- name: Store the settings in the cluster
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: settings-shared.sh
    libraries: [lib-change.sh]
    inputs:
      PARTS: "{{ kube_parts }}"
      KUBEADM_CONFIG: "{{ lookup('ansible.builtin.template', 'running.yml.j2') }}"
  when: inventory_hostname == kube_lead
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"

- name: Note that they are stored
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: settings-noted.sh
    libraries: [lib-change.sh]
  changed_when: false
