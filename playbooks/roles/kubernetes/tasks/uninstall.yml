---
- name: Remove pods and images
  bash_step:
    script: uninstall-pods.sh

- name: Remove routes and firewall rules
  bash_step:
    script: uninstall-network.sh

- name: Remove files and packages
  bash_step:
    script: uninstall.sh
