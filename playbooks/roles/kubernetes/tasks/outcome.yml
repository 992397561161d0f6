---
# For a step that hid its script and, with it, its result.
- name: Show what changed
  ansible.builtin.debug: {var: stdout_lines}
  vars:
    # The name under which ooinstall looks for notices.
    stdout_lines: "{{ kube_step.stdout_lines }}"
  when: kube_step.stdout | default('') != ''

- name: Check the result
  ansible.builtin.fail:
    msg: "{{ kube_step.stderr | default('') or kube_step.module_stderr | default('') or kube_step.msg }}"
  when: kube_step is failed or kube_step is unreachable
