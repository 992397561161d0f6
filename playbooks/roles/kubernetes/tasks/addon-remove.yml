---
- name: Remove the add-on
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: addon-remove.sh
    libraries: [lib-addon.sh]
    inputs: "{{ kube_addon_inputs }}"
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"
