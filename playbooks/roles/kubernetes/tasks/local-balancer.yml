---
- name: Configure this host's own HAProxy
  bash_step:
    script: local-balancer.sh
    libraries: [lib-haproxy.sh]
    inputs:
      IS_WANTED: "{{ kube_has_local_balancer | bool }}"
      HAPROXY_CONFIG: "{{ lookup('ansible.builtin.template', 'haproxy.cfg.j2') }}"
      HAPROXY_UNIT: "{{ lookup('ansible.builtin.file', 'local-balancer.service') }}"
