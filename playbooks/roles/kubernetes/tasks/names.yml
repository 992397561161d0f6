---
- name: Read the cluster's settings
  ansible.builtin.import_tasks: recorded.yml

- name: Add the new names to the API servers' certificates
  bash_step:
    script: names-certificate.sh
    libraries: [lib-certificate.sh]
    inputs:
      KUBEADM_CONFIG: "{{ lookup('ansible.builtin.template', 'certificate.yml.j2') }}"
      NAMES: "{{ kube_named.apiServer.certSANs }}"
  when: kube_is_master | bool

- name: Record the names for hosts to come
  bash_step:
    script: names-cluster.sh
    libraries: [lib-configmap.sh]
    inputs:
      CLUSTER_CONFIG: "{{ kube_named | to_nice_yaml(indent=2) }}"
  when: kube_named != kube_current
  delegate_to: "{{ kube_lead }}"
  run_once: true
