---
- name: Fetch the images that are needed first
  ansible.builtin.import_tasks: images.yml
  when: inventory_hostname == kube_lead or not kube_is_new_cluster | bool

# Meanwhile, the other hosts pull their images.
- name: Create the cluster
  bash_step:
    script: "{{ 'init.sh' if inventory_hostname == kube_lead else 'images.sh' }}"
    libraries: [lib-etcd-disk.sh]
    inputs:
      KUBEADM_CONFIG: "{{ lookup('ansible.builtin.template', 'cluster.yml.j2') }}"
      ETCD_DATA: "{{ kube_cluster.etcd.local.dataDir | default('/var/lib/etcd') }}"
      SKIP_PHASES: "{{ kubeadm_init_config.skipPhases | default([]) }}"
  when: kube_is_new_cluster | bool
