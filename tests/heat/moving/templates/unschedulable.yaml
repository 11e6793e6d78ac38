heat_template_version: 2021-04-16
description: A disk, and a group of servers that may fit on no host.

parameters:
  flavor: {type: string, default: m1.impossible}

resources:
  disk: {type: OS::Cinder::Volume, properties: {size: 1}}
  workers:
    type: OS::Heat::ResourceGroup
    depends_on: disk
    properties:
      count: 1
      resource_def: {type: server.yaml, properties: {flavor: {get_param: flavor}}}
  after: {type: OS::Heat::RandomString, depends_on: workers}
