---
- name: Remove the add-on
  bash_step:
    script: addon-remove.sh
    libraries: [lib-addon.sh]
    inputs: "{{ kube_addon_inputs }}"
