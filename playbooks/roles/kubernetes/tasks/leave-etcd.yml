---
- name: Remove the etcd member
  bash_step:
    script: leave-etcd.sh
    inputs:
      LEAVING_MEMBER: "{{ kube_leaving_member }}"
