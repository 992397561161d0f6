---
# A proxy's URL may hold a password. So this task hides its script and, with it, its result; the next one says why
# it failed.
- name: Store the proxy settings
  bash_step:
    script: proxy.sh
    inputs:
      PROXY_ENV: "{{ lookup('ansible.builtin.template', 'proxy.env.j2') }}"
  no_log: true
  ignore_errors: true
  ignore_unreachable: true
  when: kube_wants_proxy | bool
  register: kube_step

- name: Check that the proxy settings are stored
  ansible.builtin.fail:
    msg: "{{ kube_step.stderr | default('') or kube_step.module_stderr | default('') or kube_step.msg }}"
  when: kube_step is failed or kube_step is unreachable
