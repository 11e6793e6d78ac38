heat_template_version: 2021-04-16
description: A script, deployed to a server that lives elsewhere.

parameters:
  server: {type: string}
  signalling: {type: string, default: CFN_SIGNAL}

resources:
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
      server: {get_param: server}
      input_values: {who: one}
      signal_transport: {get_param: signalling}

outputs:
  one:
    value:
      - {get_attr: [deployment, result]}
      - {get_attr: [deployment, deploy_stdout]}
      - {get_attr: [deployment, deploy_stderr]}
      - {get_attr: [deployment, deploy_status_code]}
