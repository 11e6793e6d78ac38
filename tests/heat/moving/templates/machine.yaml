heat_template_version: 2021-04-16
description: A machine that polls for deployments.

resources:
  machine: {type: OS::Heat::DeployedServer}

outputs:
  server: {value: {get_resource: machine}}
