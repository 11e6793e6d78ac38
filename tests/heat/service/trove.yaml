heat_template_version: 2021-04-16
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  router: {type: OS::Neutron::Router}
  way: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}
  db:
    type: OS::Trove::Instance
    depends_on: way
    properties:
      {name: shop, flavor: m1.tiny, size: 1, datastore_type: mysql, datastore_version: '8.0',
       networks: [{network: {get_resource: net}}], databases: [{name: shop}],
       users: [{name: clerk, password: words, databases: [shop]}]}
outputs:
  objects:
    value:
      - database instances/{db}
      - database instances/{db}/databases
      - database instances/{db}/users
