heat_template_version: 2021-04-16
description: A replacement that can be held up half-way, or made to fail there.

parameters:
  version: {type: string, default: old}
  gate: {type: string, default: open}

conditions:
  shut: {equals: [{get_param: gate}, shut]}
  broken: {equals: [{get_param: gate}, broken]}

resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{subnet: {get_resource: subnet}}]
      metadata: {stack: {get_param: OS::stack_name}, version: {get_param: version}}
      user_data_format: RAW
      user_data: {get_param: version}
  disk: {type: OS::Cinder::Volume, properties: {size: 1}}
  handle: {type: OS::Heat::WaitConditionHandle, condition: shut}
  wait:
    type: OS::Heat::WaitCondition
    condition: shut
    depends_on: server
    properties: {handle: {get_resource: handle}, timeout: 3000}
  fault:
    type: OS::Heat::TestResource
    condition: broken
    depends_on: server
    properties: {fail: true}
  # The old server stays until this has been updated.
  user: {type: OS::Heat::Value, depends_on: [wait, fault], properties: {value: {get_resource: server}}}

outputs:
  address: {value: {get_attr: [server, first_address]}}
