heat_template_version: 2021-04-16
description: A group that can lose a member, and a chain.

parameters:
  removed: {type: json, default: []}
  count: {type: number, default: 3}

resources:
  disks:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      removal_policies: [{resource_list: {get_param: removed}}]
      resource_def: {type: OS::Cinder::Volume, properties: {size: 1, name: disk-%index%}}
  chain:
    type: OS::Heat::ResourceChain
    properties: {resources: [OS::Heat::RandomString, OS::Heat::RandomString]}

outputs:
  disks: {value: {get_attr: [disks, refs_map]}}
  names: {value: {get_attr: [disks, display_name]}}
  strings: {value: {get_attr: [chain, attributes, value]}}
