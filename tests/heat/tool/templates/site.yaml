heat_template_version: 2021-04-16
description: A site to try the tools on.
parameters:
  word: {type: string, default: one}
  fail: {type: boolean, default: false}
  secret: {type: string, default: open-sesame, hidden: true}
resources:
  net:
    type: OS::Neutron::Net
    properties: {name: {get_param: word}}
  back:
    type: part.yaml
    depends_on: net
    properties: {fail: {get_param: fail}}
outputs:
  word: {description: The network's name, value: {get_attr: [net, name]}}
  net: {value: {get_resource: net}}
  secret: {value: {get_param: secret}}
