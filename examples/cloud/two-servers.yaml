heat_template_version: 2021-04-16

description: >
  Two servers on a network of their own, each with a floating IP.
  Run it with: settle up examples/cloud/two-servers.yaml -p image=IMAGE -p flavor=FLAVOR

parameters:
  image:
    type: string
    constraints:
      - custom_constraint: glance.image
  flavor:
    type: string
    constraints:
      - custom_constraint: nova.flavor
  external_network:
    type: string
    description: The network that floating IPs come from.
    default: public
    constraints:
      - custom_constraint: neutron.network
  key_name:
    type: string
    description: A keypair to log in with, if any.
    default: ""
    constraints:
      - custom_constraint: nova.keypair

resources:
  network:
    type: OS::Neutron::Net

  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 192.168.40.0/24

  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info:
        network: {get_param: external_network}

  interface:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}

  # Nothing below names the subnet or the interface. Ports wait for their network's subnets, and
  # floating IPs for the route to their port.
  web_port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: network}

  web:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      key_name: {get_param: key_name}
      networks:
        - port: {get_resource: web_port}
      user_data_format: RAW
      user_data:
        str_replace:
          template: |
            #!/bin/sh
            echo "ADDRESS db" >>/etc/hosts
          params:
            ADDRESS: {get_attr: [db_port, fixed_ips, 0, ip_address]}

  web_address:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: external_network}
      port_id: {get_resource: web_port}

  db_port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: network}

  db:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      key_name: {get_param: key_name}
      networks:
        - port: {get_resource: db_port}

  db_address:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: external_network}
      port_id: {get_resource: db_port}

outputs:
  web_private_ip:
    value: {get_attr: [web, first_address]}
  web_public_ip:
    value: {get_attr: [web_address, floating_ip_address]}
  db_private_ip:
    value: {get_attr: [db, first_address]}
  db_public_ip:
    value: {get_attr: [db_address, floating_ip_address]}
