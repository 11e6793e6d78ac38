heat_template_version: 2021-04-16
parameters:
  fail: {type: boolean}
resources:
  leaf:
    type: OS::Heat::TestResource
    properties: {fail: {get_param: fail}}
