heat_template_version: 2021-04-16
parameters:
  fail: {type: boolean, default: false}
  wait: {type: number, default: 0}
resources:
  leaf:
    type: OS::Heat::TestResource
    properties:
      fail: {get_param: fail}
      action_wait_secs: {create: {get_param: wait}, update: {get_param: wait}}
      value: {str_replace: {template: after WAIT s, params: {WAIT: {get_param: wait}}}}
