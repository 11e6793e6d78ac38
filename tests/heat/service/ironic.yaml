heat_template_version: 2021-04-16
resources:
  port: {type: OS::Ironic::Port, properties: {node: compared, address: '52:54:00:00:00:01', extra: {rack: 7}, pxe_enabled: false, is_smartnic: false, local_link_connection: {}}}
outputs:
  objects:
    value:
      - baremetal v1/ports/{port}
