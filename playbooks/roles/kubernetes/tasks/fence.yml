---
- name: Install the fence
  bash_step:
    script: fence.sh
    libraries: [lib-fence.sh]
    inputs:
      FENCE_PROGRAM: "{{ lookup('ansible.builtin.file', 'fence.py') }}"
