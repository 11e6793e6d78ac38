heat_template_version: 2021-04-16
description: A machine that polls for deployments. get_resource on this template gives its id.

parameters:
  polling: {type: string, default: POLL_SERVER_CFN}

resources:
  machine:
    type: OS::Heat::DeployedServer
    properties:
      software_config_transport: {get_param: polling}

outputs:
  OS::stack_id: {value: {get_resource: machine}}
