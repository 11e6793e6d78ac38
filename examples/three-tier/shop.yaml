heat_template_version: 2021-04-16

description: A web server, application servers and a database, on the network of another stack.

parameters:
  image: {type: string}
  flavor: {type: string}
  network_stack: {type: string, default: shop-network}
  app_servers: {type: number, default: 2}
  db_password: {type: string, hidden: true}
  existing_volume:
    type: string
    description: The id of a volume that has the database already. If empty, one is made.
    default: ""

resources:
  net:
    type: Settle::StackReference
    properties:
      stack: {get_param: network_stack}

  data:
    type: OS::Cinder::Volume
    protect: true
    import_id: {get_param: existing_volume}
    properties: {name: shop-data, size: 1}

  db:
    type: db.yaml
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      network: {get_attr: [net, outputs, network]}
      password: {get_param: db_password}
      volume: {get_resource: data}

  app:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: app_servers}
      resource_def:
        type: OS::Nova::Server
        properties:
          name: shop-app-%index%
          image: {get_param: image}
          flavor: {get_param: flavor}
          networks: [{network: {get_attr: [net, outputs, network]}}]
          metadata: {database: {get_attr: [db, address]}}

  web_port:
    type: OS::Neutron::Port
    properties:
      network: {get_attr: [net, outputs, network]}

  web:
    type: OS::Nova::Server
    properties:
      name: shop-web
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{port: {get_resource: web_port}}]
      metadata: {backends: {list_join: [",", {get_attr: [app, first_address]}]}}

  web_address:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_attr: [net, outputs, external_network]}
      port_id: {get_resource: web_port}

outputs:
  url:
    value: {list_join: ["", ["http://", {get_attr: [web_address, floating_ip_address]}]]}
