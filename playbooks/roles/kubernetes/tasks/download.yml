---
- name: Set up the proxy
  ansible.builtin.import_tasks: proxy.yml

- name: Download and verify the programs
  bash_step:
    script: download.sh
    inputs:
      RELEASE_URL: "{{ kube_release_url }}"
      NETWORK: "{{ kube_network }}"
      CONTAINERD_SOURCE: "{{ containerd_source }}"
      CONTAINERD_OLDEST: "{{ kube_oldest_containerd }}"
      CONTAINERD: ["{{ containerd_release_url }}", "{{ containerd_version }}"]
      RUNC: ["{{ runc_release_url }}", "{{ runc_version }}"]
      CNI: ["{{ cni_release_url }}", "{{ cni_version }}"]
      DOWNLOADER: "{{ lookup('ansible.builtin.file', 'download.py') }}"
      PYTHON: "{{ ansible_facts.discovered_interpreter_python | default('python3') }}"
