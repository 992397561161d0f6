---
- name: Read the cluster's settings
  bash_step:
    script: recorded.sh
  delegate_to: "{{ kube_lead }}"
  run_once: true
  register: kube_recorded
