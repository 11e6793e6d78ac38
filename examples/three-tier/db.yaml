heat_template_version: 2021-04-16

description: The database server, with its volume attached.

parameters:
  image: {type: string}
  flavor: {type: string}
  network: {type: string}
  password: {type: string, hidden: true}
  volume: {type: string}

resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}

  server:
    type: OS::Nova::Server
    properties:
      name: shop-db
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{port: {get_resource: port}}]
      user_data_format: RAW
      user_data:
        str_replace:
          template: |
            #!/bin/sh
            umask 077
            echo 'PASSWORD' > /etc/shop-db-password
          params: {PASSWORD: {get_param: password}}

  attachment:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: server}
      volume_id: {get_param: volume}

outputs:
  address: {value: {get_attr: [port, fixed_ips, 0, ip_address]}}
