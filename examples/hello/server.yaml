heat_template_version: 2021-04-16

description: One pretend web server.

parameters:
  name:
    description: Its host name
    type: string
  database:
    description: The URL of the site's database
    type: string
    hidden: true

resources:
  machine:
    type: OS::Heat::TestResource
    properties:
      wait_secs: 0.4
      value: {get_param: name}

  site:
    type: OS::Heat::TestResource
    depends_on: machine
    properties:
      wait_secs: 0.3
      value: {get_param: database}

outputs:
  url:
    description: Where it answers
    value:
      str_replace:
        template: https://HOST.example/
        params:
          HOST: {get_attr: [machine, output]}
