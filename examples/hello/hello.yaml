heat_template_version: 2021-04-16

description: A pretend web site, to try Settle out. It needs no cloud.

parameters:
  servers:
    description: How many web servers to run
    type: number
    default: 3
    constraints:
      - range: {min: 1, max: 100}
  visitor:
    description: Whom to greet
    type: string
    default: world

resources:
  password:
    type: OS::Heat::RandomString
    properties:
      length: 16

  # A TestResource does nothing but take time, as a real one would.
  database:
    type: OS::Heat::TestResource
    properties:
      wait_secs: 0.5
      value:
        str_replace:
          template: postgres://site:PASSWORD@db.example/site
          params:
            PASSWORD: {get_attr: [password, value]}

  # Each member is a nested stack. They wait for the database, then start side by side.
  web:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: servers}
      resource_def:
        type: server.yaml
        properties:
          name: web-%index%
          database: {get_attr: [database, output]}

outputs:
  greeting:
    description: What the site says
    value:
      list_join: ["", ["Hello, ", {get_param: visitor}, "!"]]
  urls:
    description: Where it says so
    value: {get_attr: [web, url]}
