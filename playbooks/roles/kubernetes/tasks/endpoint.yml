---
- name: Put the new endpoint into the certificates
  ansible.builtin.import_tasks: names.yml

- name: Point kubelets at the new endpoint
  bash_step:
    script: endpoint-kubelet.sh

- name: Record the new endpoint in the cluster
  bash_step:
    script: endpoint-cluster.sh
    libraries: [lib-configmap.sh]
    inputs:
      CLUSTER_CONFIG: "{{ kube_moved | to_nice_yaml(indent=2) }}"
      CONFIG_DIFFERS: "{{ kube_moved != kube_named }}"
  vars:
    kube_moved: "{{ kube_named | combine({'controlPlaneEndpoint': kube_endpoint}) }}"
  delegate_to: "{{ kube_lead }}"
  run_once: true

- name: Update the other hosts' admin credentials
  bash_step:
    script: endpoint-admin.sh
  when: kube_is_master | bool and inventory_hostname != kube_lead

# Last, because this file tells ooinstall that the move is complete.
- name: Update the lead's admin credentials
  bash_step:
    script: endpoint-admin.sh
  delegate_to: "{{ kube_lead }}"
  run_once: true
