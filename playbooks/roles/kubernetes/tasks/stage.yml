---
# To memory, and for root alone. A later step puts them in their places.
- name: Send the files
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: /run/ooinstall-files/{{ item.dest | hash('sha256') }}/
    mode: "0600"
    directory_mode: "0700"
  loop: "{{ kube_node_files | default([]) }}"
  loop_control: {label: "{{ item.dest }}"}
  diff: false
  changed_when: false
