heat_template_version: 2021-04-16

description: The network of the shop. It is a stack of its own, since it changes seldom.

parameters:
  external_network:
    type: string
    default: public

resources:
  network:
    type: OS::Neutron::Net

  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 192.168.50.0/24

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

outputs:
  network: {value: {get_resource: network}}
  external_network: {value: {get_param: external_network}}
