heat_template_version: 2021-04-16

resources:
  first:
    type: OS::Heat::TestResource
    properties: {wait_secs: 1, value: Hello}
  second:
    type: OS::Heat::TestResource
    properties: {wait_secs: 1, value: {get_attr: [first, output]}}

outputs:
  greeting:
    value: {get_attr: [second, output]}
