---
- name: Set up the proxy
  ansible.builtin.import_tasks: proxy.yml

- name: Configure HAProxy
  bash_step:
    script: balancer.sh
    libraries: [lib-haproxy.sh]
    inputs:
      HAPROXY_CONFIG: "{{ lookup('ansible.builtin.template', 'haproxy.cfg.j2') }}"
