heat_template_version: 2021-04-16
resources:
  template:
    type: OS::Magnum::ClusterTemplate
    properties: {name: small, coe: kubernetes, image: fedora-coreos, external_network: public, flavor: m1.tiny, master_flavor: m1.tiny, docker_storage_driver: overlay}
  cluster: {type: OS::Magnum::Cluster, properties: {name: web, cluster_template: {get_resource: template}, node_count: 2}}
outputs:
  objects:
    value:
      - container-infra clustertemplates/{template}
      - container-infra clusters/{cluster}
