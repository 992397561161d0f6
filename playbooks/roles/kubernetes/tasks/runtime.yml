---
# A registry's credentials may come from a vault, where ooinstall cannot learn them to mask them. So this task
# hides its script and, with it, its result; the next two show what the user needs of that.
- name: Configure containerd
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: runtime.sh
    inputs:
      KUBEADM_CONFIG: "{{ lookup('ansible.builtin.template', 'cluster.yml.j2') }}"
      CONTAINERD_CONFIG: "{{ lookup('ansible.builtin.template', 'containerd.toml.j2') }}"
      CONTAINERD_UNIT: "{{ lookup('ansible.builtin.file', 'containerd.service') }}"
      REGISTRIES: "{{ lookup('ansible.builtin.template', 'registries.j2') }}"
  no_log: true
  ignore_errors: true
  ignore_unreachable: true
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout | default('')"

- name: Show what changed for containerd
  ansible.builtin.debug: {var: stdout_lines}
  vars:
    # The name under which ooinstall looks for notices.
    stdout_lines: "{{ kube_step.stdout_lines }}"
  when: kube_step.stdout | default('') != ''

- name: Check that containerd is configured
  ansible.builtin.fail:
    msg: "{{ kube_step.stderr | default('') or kube_step.module_stderr | default('') or kube_step.msg }}"
  when: kube_step is failed or kube_step is unreachable
