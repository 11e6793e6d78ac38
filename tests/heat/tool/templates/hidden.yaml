heat_template_version: 2021-04-16
description: A hidden default for each kind of field that Horizon draws.
parameters:
  long: {type: string, hidden: true, default: long-enough, constraints: [length: {min: 8}]}
  choice: {type: string, hidden: true, default: second, constraints: [allowed_values: [first, second]]}
  flavor: {type: string, hidden: true, default: m1.small, constraints: [custom_constraint: nova.flavor]}
  flag: {type: boolean, hidden: true, default: false}
  list: {type: comma_delimited_list, hidden: true, default: [left, right]}
  map: {type: json, hidden: true, default: {key: value}}
outputs:
  long: {value: {get_param: long}}
  choice: {value: {get_param: choice}}
  flavor: {value: {get_param: flavor}}
  flag: {value: {get_param: flag}}
  list: {value: {get_param: list}}
  map: {value: {get_param: map}}
