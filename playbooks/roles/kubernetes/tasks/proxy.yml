---
- name: Store the proxy settings
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: proxy.sh
    inputs:
      PROXY_ENV: "{{ lookup('ansible.builtin.template', 'proxy.env.j2') }}"
  no_log: true
  when: kube_wants_proxy | bool
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"
