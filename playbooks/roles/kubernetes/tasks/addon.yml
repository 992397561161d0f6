---
# Hidden, since values and manifests may hold secrets.
- name: Apply the add-on, and wait for its pods
  bash_step:
    script: addon.sh
    libraries: [lib-addon.sh, lib-workloads.sh, lib-flannel.sh]
    inputs: "{{ own_inputs | combine(kube_addon_inputs) }}"
  vars:
    source: "{{ kube_addon_sources[kube_addon_name] }}"
    # Helm takes a password from its list of repositories, where no other user sees it.
    repository:
      name: addon
      url: "{{ source.repository | regex_replace('//[^/]*@', '//') }}"
      username: "{{ source.repository | urlsplit('username') | default('', true) | urldecode }}"
      password: "{{ source.repository | urlsplit('password') | default('', true) | urldecode }}"
    own_inputs:
      DIGEST: "{{ kube_addon_digest }}"
      SHOWN: "{{ kube_addon_shown }}"
      PRUNES: "{{ kube_addon_prunes }}"
      NETWORK: "{{ kube_network if kube_addon_is_network else '' }}"
      FILE_NAMES: "{{ source.files | map('basename') | list }}"
      FILES: "{{ query('ansible.builtin.file', *source.files, rstrip=false) if source.files else [] }}"
      URL: "{{ source.url }}"
      CHART: "{{ source.chart }}"
      CHART_VERSION: "{{ source.version }}"
      NAMESPACE: "{{ source.namespace }}"
      REPOSITORY: "{{ repository.url }}"
      REPOSITORIES: "---\n{{ {'repositories': [repository]} | to_json }}"
      VALUES: "---\n{{ source.chart_values | to_json(vault_to_text=true) }}"
  no_log: true
  ignore_errors: true
  ignore_unreachable: true
  register: kube_step

- name: Show what came of the add-on
  ansible.builtin.import_tasks: outcome.yml
