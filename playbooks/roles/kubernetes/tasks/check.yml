---
- name: Have kubeadm check the settings
  bash_step:
    script: check.sh
    inputs:
      KUBEADM_CONFIG: "{{ lookup('ansible.builtin.template', 'cluster.yml.j2', template_vars={'kube_shared_kubelet_config': kubelet_config}) }}"
