---
- name: Remove pods and images
  bash_step: {script: "{{ kube_script }}"}
  vars:
    script: uninstall-pods.sh

- name: Remove routes and firewall rules
  bash_step: {script: "{{ kube_script }}"}
  vars:
    script: uninstall-network.sh

- name: Remove files and packages
  bash_step: {script: "{{ kube_script }}"}
  vars:
    script: uninstall.sh
