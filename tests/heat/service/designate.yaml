heat_template_version: 2021-04-16
resources:
  zone: {type: OS::Designate::Zone, properties: {name: compared.example.org., email: a@example.org, ttl: 600, description: ours}}
  record:
    type: OS::Designate::RecordSet
    properties: {zone: {get_resource: zone}, name: www.compared.example.org., type: A, records: [192.0.2.1], description: web}
outputs:
  objects:
    value:
      - dns v2/zones/{zone}
      - dns v2/zones/{zone}/recordsets/{record}
