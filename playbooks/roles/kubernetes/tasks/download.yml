---
- name: Set up the proxy
  ansible.builtin.import_tasks: proxy.yml

- name: Download and verify kubeadm, kubelet and kubectl
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: download.sh
    inputs:
      RELEASE_URL: "{{ kube_release_url }}"
      DOWNLOADER: "{{ lookup('ansible.builtin.file', 'download.py') }}"
      PYTHON: "{{ ansible_facts.discovered_interpreter_python | default('python3') }}"
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"
