heat_template_version: 2021-04-16
description: A server in one child, and its deployment in another.

resources:
  node: {type: server.yaml}
  setup: {type: greeting.yaml, properties: {server: {get_resource: node}}}

outputs:
  one: {value: {get_attr: [setup, one]}}
