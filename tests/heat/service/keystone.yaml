heat_template_version: 2021-04-16
resources:
  domain: {type: OS::Keystone::Domain, properties: {description: ours, enabled: false}}
  project: {type: OS::Keystone::Project, properties: {tags: [a]}}
  role: {type: OS::Keystone::Role}
  group:
    type: OS::Keystone::Group
    properties: {domain: {get_resource: domain}, roles: [{role: {get_resource: role}, project: {get_resource: project}}]}
  user:
    type: OS::Keystone::User
    properties: {domain: {get_resource: domain}, email: a@example.org, default_project: {get_resource: project}, groups: [{get_resource: group}]}
  region: {type: OS::Keystone::Region, properties: {description: far}}
  service: {type: OS::Keystone::Service, properties: {type: example}}
  endpoint:
    type: OS::Keystone::Endpoint
    properties: {service: {get_resource: service}, region: {get_resource: region}, interface: admin, url: 'https://example.org'}
outputs:
  objects:
    value:
      - identity domains/{domain}
      - identity projects/{project}
      - identity roles/{role}
      - identity groups/{group}
      - identity users/{user}
      - identity regions/{region}
      - identity services/{service}
      - identity endpoints/{endpoint}
      - identity role_assignments?group.id={group}
      - identity users/{user}/groups
