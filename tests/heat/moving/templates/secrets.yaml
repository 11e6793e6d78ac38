heat_template_version: 2016-10-14
description: Values that only Heat's database has, a site's alias, and a retired type.

parameters:
  passphrase: {type: string, hidden: true}
  sizes: {type: comma_delimited_list, default: "1,2"}
  limits: {type: json, default: {cpu: 2}}

resources:
  password: {type: Site::Password, properties: {length: 20}}
  key:
    type: OS::Nova::KeyPair
    properties: {name: {get_param: OS::stack_id}, save_private_key: true}
  joined:
    type: OS::Heat::Value
    properties:
      value: {list_join: [":", [{get_param: passphrase}, {get_attr: [password, value]}]]}
  part: {type: OS::Heat::CloudConfig, properties: {cloud_config: {hostname: {get_param: OS::stack_name}}}}
  parts: {type: OS::Heat::MultipartMime, properties: {parts: [{config: {get_resource: part}}]}}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      key_name: {get_resource: key}
      networks: [{network: private}]
      user_data_format: RAW
      user_data: {get_resource: parts}
  restarter: {type: OS::Heat::HARestarter, properties: {InstanceId: {get_resource: server}}}

outputs:
  password: {value: {get_attr: [password, value]}}
  private_key: {value: {get_attr: [key, private_key]}}
  length: {value: {yaql: {expression: $.data.len(), data: {get_attr: [joined, value]}}}}
  address: {value: {get_attr: [server, first_address]}}
  inputs: {value: [{get_param: sizes}, {get_param: limits}]}
