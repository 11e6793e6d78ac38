- name: A stack is created, left as it is, updated and deleted
  hosts: localhost
  gather_facts: false
  vars:
    outputs: "{{ site.stack.outputs | items2dict('output_key', 'output_value') }}"
  tasks:
    - name: Create
      openstack.cloud.stack: &site
        name: site
        template: site.yaml
        tags: blue,green
        parameters: {secret: chosen-in-ansible}
      register: site
    - ansible.builtin.assert:
        that:
          - site.stack.status == 'CREATE_COMPLETE'
          - site.stack.tags == ['blue', 'green']
          - site.stack.parameters.secret == '******'
          - outputs.word == 'one' and outputs.secret == 'chosen-in-ansible'
    - ansible.builtin.set_fact: {first: "{{ outputs }}"}

    - name: Update to the same. The module always reports a change
      openstack.cloud.stack: *site
      register: site
    - ansible.builtin.assert:
        that: [site.stack.status == 'UPDATE_COMPLETE', outputs == first]

    - name: Update, with the hidden parameter as it was read
      openstack.cloud.stack:
        name: site
        template: site.yaml
        tags: red
        parameters: {word: two, secret: "{{ site.stack.parameters.secret }}"}
      register: site
    - ansible.builtin.assert:
        that:
          - site.stack.tags == ['red']
          - outputs == first | combine(dict(word='two'))

    - name: Find it
      openstack.cloud.stack_info: {name: site}
      register: found
    - ansible.builtin.assert:
        that: found.stacks | map(attribute='id') == [site.stack.id]

    - name: Find it by its status
      openstack.cloud.stack_info: {status: "{{ item }}"}
      loop: [COMPLETE, FAILED]
      register: found
    - ansible.builtin.assert:
        that: found.results | map(attribute='stacks') | map('length') == [1, 0]

    - name: Delete, twice
      openstack.cloud.stack: {name: site, state: absent}
      loop: [1, 2]
      register: gone
    - ansible.builtin.assert:
        that: gone.results | map(attribute='changed') == [true, false]
