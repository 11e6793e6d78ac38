heat_template_version: 2021-04-16
description: A server, a script and its deployment.

parameters:
  polling: {type: string, default: POLL_SERVER_CFN}
  signalling: {type: string, default: CFN_SIGNAL}

resources:
  machine:
    type: OS::Heat::DeployedServer
    properties:
      software_config_transport: {get_param: polling}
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
      server: {get_resource: machine}
      input_values: {who: one}
      signal_transport: {get_param: signalling}

outputs:
  server: {value: {get_resource: machine}}
  one:
    value:
      - {get_attr: [deployment, result]}
      - {get_attr: [deployment, deploy_stdout]}
      - {get_attr: [deployment, deploy_stderr]}
      - {get_attr: [deployment, deploy_status_code]}
