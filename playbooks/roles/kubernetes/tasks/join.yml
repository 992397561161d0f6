---
- name: Join with short-lived credentials
  vars:
    kube_joining: "{{ ansible_play_batch | difference([kube_lead]) | map('extract', hostvars, ['kube_found', 'stdout']) | select('eq', 'new') | list }}"
    kube_ticket: "{{ kube_issued.stdout | from_json }}"
  when: kube_joining | length > 0
  block:
    - name: Issue a join token
      bash_step:
        script: ticket.sh
        inputs:
          LEAD_IP: "{{ hostvars[kube_lead].kube_node_ip }}"
      delegate_to: "{{ kube_lead }}"
      run_once: true
      no_log: true
      failed_when: false
      register: kube_issued
      changed_when: true

    - name: Report why no token was issued
      ansible.builtin.fail:
        msg: "{{ kube_lead }} could not issue a join token: {{ kube_issued.stderr | default('') }}"
      when: kube_issued.rc | default(1) != 0

    - name: Hand over the token
      bash_step:
        script: ticket-write.sh
        inputs:
          JOIN_CONFIG: "{{ lookup('ansible.builtin.template', 'join.yml.j2') }}"
          TOKEN: "{{ kube_ticket.token }}"
          CA: "{{ kube_ticket.ca }}"
      no_log: true
      when: kube_found.stdout == 'new'
      changed_when: true

    - name: Join the cluster
      bash_step:
        script: join.sh
        libraries: [lib-etcd-disk.sh]
        inputs:
          ETCD_DATA: "{{ kube_cluster.etcd.local.dataDir | default('/var/lib/etcd') }}"
          SKIP_PHASES: "{{ kubeadm_join_config.skipPhases | default([]) }}"
      when: kube_found.stdout == 'new'
  always:
    - name: Revoke the join token
      bash_step:
        script: revoke.sh
      delegate_to: "{{ kube_lead }}"
      run_once: true
      changed_when: true

- name: Register the node, if it was deleted
  bash_step:
    script: register.sh
  when: kube_found.stdout == 'member'
