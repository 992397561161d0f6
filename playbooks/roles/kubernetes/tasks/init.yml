---
- name: Create the cluster
  ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
  vars:
    script: init.sh
    inputs:
      KUBEADM_CONFIG: "{{ lookup('ansible.builtin.template', 'cluster.yml.j2') }}"
      ETCD_DATA: "{{ kube_cluster.etcd.local.dataDir | default('/var/lib/etcd') }}"
      SKIP_PHASES: "{{ kubeadm_init_config.skipPhases | default([]) }}"
  when: inventory_hostname == kube_lead and kube_found.stdout != 'member'
  register: kube_step
  changed_when: "'changed: ' in kube_step.stdout"
