---
- name: Check the network settings
  ansible.builtin.assert:
    that: kube_network in ['vxlan', 'bridge', 'flannel', 'calico', 'cilium', 'none'] or (kube_network == 'manifest' and kube_network_manifest | length > 0)
    fail_msg: kube_network must be vxlan, bridge, flannel, calico, cilium, none, or manifest together with kube_network_manifest
    quiet: true
  run_once: true

- name: Inspect the host
  bash_step:
    script: inspect.sh
  register: kube_found

- name: Refuse to create a second cluster
  ansible.builtin.assert:
    that: "'member' not in ansible_play_hosts | map('extract', hostvars, ['kube_found', 'stdout'])"
    fail_msg: "{{ kube_lead }} has no cluster, but other hosts are members of one"
    quiet: true
  when: inventory_hostname == kube_lead and kube_found.stdout != 'member'
