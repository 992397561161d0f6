---
- name: Configure this host's own HAProxy
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: local-balancer.sh
    libraries: [lib-haproxy.sh]
    inputs:
      IS_WANTED: "{{ kube_has_local_balancer | bool }}"
      HAPROXY_CONFIG: "{{ lookup('ansible.builtin.template', 'haproxy.cfg.j2') }}"
      HAPROXY_UNIT: "{{ lookup('ansible.builtin.file', 'local-balancer.service') }}"
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"
