- name: A stack is refused, fails, is mended, and rolls back
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Give a wrong value
      openstack.cloud.stack: {name: site, template: site.yaml, parameters: {fail: perhaps}}
      register: refused
      ignore_errors: true
    - ansible.builtin.assert:
        that: [refused is failed, "'perhaps' in refused.msg"]

    - name: Fail in a nested stack. The module returns the stack, whatever its status
      openstack.cloud.stack: {name: site, template: site.yaml, parameters: {fail: true}}
      register: site
    - ansible.builtin.assert:
        that:
          - site.stack.status == 'CREATE_FAILED'
          - "'Test Resource failed leaf' in site.stack.status_reason"

    - name: Mend
      openstack.cloud.stack: {name: site, template: site.yaml}
      register: site
    - ansible.builtin.assert:
        that: site.stack.status == 'UPDATE_COMPLETE'

    - name: Fail with a rollback
      openstack.cloud.stack: {name: site, template: site.yaml, rollback: true, parameters: {word: two, fail: true}}
    - name: Wait for the rollback
      openstack.cloud.stack_info: {name: site}
      register: found
      until: found.stacks[0].status == 'ROLLBACK_COMPLETE'
      retries: 60
      delay: 1
    - ansible.builtin.assert:
        that: found.stacks[0].parameters.word == 'one'

    - name: Delete
      openstack.cloud.stack: {name: site, state: absent}
