heat_template_version: 2021-04-16
description: All of it in one child.

resources:
  node: {type: in-root.yaml}

outputs:
  one: {value: {get_attr: [node, one]}}
