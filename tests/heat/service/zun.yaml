heat_template_version: 2021-04-16
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  web:
    type: OS::Zun::Container
    depends_on: subnet
    properties:
      {name: web, image: web, environment: {A: b}, memory: 128, cpu: 1, restart_policy: always,
       networks: [{network: {get_resource: net}, fixed_ip: 10.9.0.7}]}
outputs:
  objects:
    value:
      - container containers/{web}
