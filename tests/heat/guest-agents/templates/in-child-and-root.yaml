heat_template_version: 2021-04-16
description: A child with a server and a deployment, and a further deployment here.

parameters:
  signalling: {type: string, default: CFN_SIGNAL}

resources:
  node: {type: in-root.yaml}
  config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      inputs: [{name: who}]
      outputs: [{name: result}]
      config: {get_file: greet.sh}
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties:
      config: {get_resource: config}
      server: {get_attr: [node, server]}
      input_values: {who: two}
      signal_transport: {get_param: signalling}

outputs:
  one: {value: {get_attr: [node, one]}}
  two:
    value:
      - {get_attr: [deployment, result]}
      - {get_attr: [deployment, deploy_stdout]}
      - {get_attr: [deployment, deploy_stderr]}
      - {get_attr: [deployment, deploy_status_code]}
