heat_template_version: 2021-04-16
description: A site to try the clients on.
parameters:
  word: {type: string, default: one, description: What the site says}
  colour: {type: string, default: red}
  secret: {type: string, default: unset, hidden: true}
resources:
  front:
    type: OS::Heat::TestResource
    properties: {value: {get_param: word}}
  key:
    type: OS::Heat::RandomString
    depends_on: front
  back:
    type: part.yaml
outputs:
  word: {description: What it says, value: {get_attr: [front, output]}}
  colour: {value: {get_param: colour}}
  motd: {value: {get_file: motd.txt}}
