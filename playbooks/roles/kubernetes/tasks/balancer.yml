---
- name: Set up the proxy
  ansible.builtin.import_tasks: proxy.yml

- name: Configure HAProxy
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: balancer.sh
    libraries: [lib-haproxy.sh]
    inputs:
      HAPROXY_CONFIG: "{{ lookup('ansible.builtin.template', 'haproxy.cfg.j2') }}"
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"
