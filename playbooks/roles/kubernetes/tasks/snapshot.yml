---
- name: Save an etcd snapshot
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: snapshot.sh
    inputs:
      SNAPSHOT: "{{ kube_snapshot_path }}"
      ETCD_DATA: "{{ kube_cluster.etcd.local.dataDir | default('/var/lib/etcd') }}"
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"
