---
- name: Read the cluster's settings
  ansible.builtin.import_tasks: recorded.yml

- name: Move the endpoint
  vars:
    kube_current: "{{ kube_recorded.stdout | from_yaml }}"
    # The old name stays in the certificates, for clients that still use it.
    kube_old_host: "{{ ('//' ~ kube_current.controlPlaneEndpoint) | urlsplit('hostname') }}"
    kube_names: "{{ kube_current.apiServer.certSANs | default([]) + [kube_old_host, kube_api_host] + kube_cert_sans }}"
    kube_moved: >-
      {{ kube_current | combine({'controlPlaneEndpoint': kube_endpoint, 'apiServer': {'certSANs': kube_names | unique}}, recursive=true) }}
  block:
    - name: Add the new name to the API servers' certificates
      ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
      vars:
        script: endpoint-certificate.sh
        libraries: [lib-certificate.sh]
        inputs:
          KUBEADM_CONFIG: "{{ lookup('ansible.builtin.template', 'certificate.yml.j2') }}"
          NAMES: "{{ kube_names | unique }}"
      when: kube_is_master | bool
      register: kube_step
      changed_when: "'changed: ' in kube_step.stdout"

    - name: Point kubelets at the new endpoint
      ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
      vars:
        script: endpoint-kubelet.sh
      register: kube_step
      changed_when: "'changed: ' in kube_step.stdout"

    - name: Record the new endpoint in the cluster
      ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
      vars:
        script: endpoint-cluster.sh
        inputs:
          CLUSTER_CONFIG: "{{ kube_moved | to_nice_yaml(indent=2) }}"
          CONFIG_DIFFERS: "{{ kube_moved != kube_current }}"
      delegate_to: "{{ kube_lead }}"
      run_once: true
      register: kube_step
      changed_when: "'changed: ' in kube_step.stdout"

    - name: Update the other masters' admin credentials
      ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
      vars:
        script: endpoint-admin.sh
      when: kube_is_master | bool and inventory_hostname != kube_lead
      register: kube_step
      changed_when: "'changed: ' in kube_step.stdout"

    # Last, because this file tells ooinstall that the move is complete.
    - name: Update the lead's admin credentials
      ansible.builtin.command: {cmd: bash -s, stdin: "{{ kube_script }}"}
      vars:
        script: endpoint-admin.sh
      delegate_to: "{{ kube_lead }}"
      run_once: true
      register: kube_step
      changed_when: "'changed: ' in kube_step.stdout"
