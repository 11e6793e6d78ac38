heat_template_version: 2021-04-16
description: A tree that needs no cloud, so that its rows can be imported in a quick test.

parameters:
  passphrase: {type: string, hidden: true}
  removed: {type: json, default: []}
  who: {type: string, default: first}
  gate: {type: string, default: open}

conditions:
  shut: {equals: [{get_param: gate}, shut]}

resources:
  password: {type: OS::Heat::RandomString, properties: {salt: {get_param: gate}}}
  length:
    type: OS::Heat::Value
    properties: {value: {yaql: {expression: $.data.len(), data: {get_param: passphrase}}}}
  strings:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      removal_policies: [{resource_list: {get_param: removed}}]
      resource_def: {type: OS::Heat::RandomString}
  pool:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 1, max_size: 3, resource: {type: OS::Heat::RandomString}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties: {auto_scaling_group_id: {get_resource: pool}, adjustment_type: change_in_capacity, scaling_adjustment: 1}
  node: {type: machine.yaml}
  config:
    type: OS::Heat::SoftwareConfig
    properties: {group: script, inputs: [{name: who}], outputs: [{name: result}], config: greet}
  greeting:
    type: OS::Heat::SoftwareDeployment
    properties: {config: {get_resource: config}, server: {get_attr: [node, server]}, input_values: {who: {get_param: who}}}
  quiet:
    type: OS::Heat::SoftwareDeploymentGroup
    properties: {config: {get_resource: config}, servers: {one: elsewhere}, signal_transport: NO_SIGNAL}
  fed:
    type: OS::Heat::TestResource
    properties: {value: {get_attr: [greeting, result]}, update_replace: true}
  handle: {type: OS::Heat::WaitConditionHandle, condition: shut}
  wait:
    type: OS::Heat::WaitCondition
    condition: shut
    depends_on: password
    properties: {handle: {get_resource: handle}, timeout: 3000}

outputs:
  password: {value: {get_attr: [password, value]}}
  length: {value: {get_attr: [length, value]}}
  strings: {value: {get_attr: [strings, attributes, value]}}
  size: {value: {get_attr: [pool, current_size]}}
  alarm_url: {value: {get_attr: [grow, alarm_url]}}
  fed: {value: [{get_resource: fed}, {get_attr: [fed, output]}]}
