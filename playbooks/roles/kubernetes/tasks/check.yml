---
# ooinstall brings the members to the version that the next release requires only for a tag that it can read.
- name: Refuse an etcd that the members are not ready for
  ansible.builtin.fail:
    msg: >-
      etcd's members are not ready for {{ tag }}, so no host was changed. Write that `imageTag` as plain text in the config,
      with no Jinja and not in group_vars, and ooinstall first brings them to the version that it requires.
  vars:
    tag: "{{ kubeadm_cluster_config.etcd.local.imageTag | default('') }}"
    release: "{{ tag | regex_search('[0-9]+[.][0-9]+') | default('0.0', true) }}"
  when: kube_etcd_limit is defined and kube_is_master | bool and release | string is version(kube_etcd_limit | string, '>')

- name: Have kubeadm check the settings
  bash_step:
    script: check.sh
    inputs:
      KUBEADM_CONFIG: "{{ lookup('ansible.builtin.template', 'cluster.yml.j2', template_vars={'kube_shared_kubelet_config': kubelet_config}) }}"
