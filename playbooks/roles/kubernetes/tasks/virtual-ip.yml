---
- name: Put the address into the certificates
  ansible.builtin.import_tasks: names.yml
  when: kube_has_virtual_ip | bool

- name: Configure keepalived
  vars:
    kube_keepalived_inputs:
      IS_WANTED: "{{ kube_has_virtual_ip | bool }}"
      KEEPALIVED_CONFIG: "{{ lookup('ansible.builtin.template', 'keepalived.conf.j2') if kube_has_virtual_ip | bool else '' }}"
      KEEPALIVED_UNIT: "{{ lookup('ansible.builtin.template', 'keepalived.service.j2') if kube_has_virtual_ip | bool else '' }}"
  block:
    # A new master that heard nothing from the holder would take the address too.
    - name: Update keepalived where it runs
      bash_step:
        script: virtual-ip.sh
        inputs: "{{ kube_keepalived_inputs | combine({'MAY_START': false}) }}"

    - name: Start keepalived on the other hosts
      bash_step:
        script: virtual-ip.sh
        inputs: "{{ kube_keepalived_inputs | combine({'MAY_START': true}) }}"
      when: kube_has_virtual_ip | bool
