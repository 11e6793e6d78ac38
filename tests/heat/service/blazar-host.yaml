heat_template_version: 2021-04-16
resources:
  host: {type: OS::Blazar::Host, properties: {name: minicloud, extra_capability: {gpu: big}}}
outputs:
  objects:
    value:
      - reservation os-hosts/{host}
