---
- name: Remove the add-on
  bash_step: {script: "{{ kube_script }}"}
  vars:
    script: addon-remove.sh
    libraries: [lib-addon.sh]
    inputs: "{{ kube_addon_inputs }}"
