heat_template_version: 2021-04-16
description: A server whose agents run a script, and a server that is made from the script's output.

parameters:
  polling: {type: string}
  signalling: {type: string}
  guests: {type: number, default: 1}

resources:
  node: {type: server.yaml, properties: {polling: {get_param: polling}}}
  config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      inputs: [{name: who}]
      outputs: [{name: result}]
      config: {get_file: greet.sh}
  first:
    type: OS::Heat::SoftwareDeployment
    properties:
      config: {get_resource: config}
      server: {get_attr: [node, server]}
      input_values: {who: first}
      signal_transport: {get_param: signalling}
  each:
    type: OS::Heat::SoftwareDeployment
    properties:
      config: {get_resource: config}
      server: {get_attr: [node, server]}
      input_values: {who: {str_replace: {template: guestN, params: {N: {get_param: guests}}}}}
      signal_transport: {get_param: signalling}
  fed:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{network: private}]
      user_data_format: RAW
      user_data: {get_attr: [first, result]}

outputs:
  first: {value: [{get_attr: [first, result]}, {get_attr: [first, deploy_stdout]}, {get_attr: [first, deploy_status_code]}]}
  each: {value: {get_attr: [each, result]}}
