//! Templates that several tests use.

/// Two resources in a chain, so that the order of events is fixed.
pub(crate) const CHAIN: &str = "\
heat_template_version: 2021-04-16
description: Two in a row
parameters:
  word: {type: string, default: one}
  wait: {type: number, default: 0}
  fail: {type: boolean, default: false}
  secret: {type: string, default: hunter2, hidden: true}
resources:
  first:
    type: OS::Heat::TestResource
    properties: {value: {get_param: word}}
  second:
    type: OS::Heat::TestResource
    properties:
      value: {get_attr: [first, output]}
      action_wait_secs: {create: {get_param: wait}, update: {get_param: wait}}
      fail: {get_param: fail}
outputs:
  word: {value: {get_attr: [second, output]}}
  numbers: {value: [9007199254740993, 1.0, 1]}
";

/// The line of progress that shows that `CHAIN` has begun its wait.
pub(crate) const WAITING: &str = "_IN_PROGRESS    second";

/// Its error is on line 4, column 11.
pub(crate) const UNKNOWN_TYPE: &str = "\
heat_template_version: 2021-04-16
resources:
  thing:
    type: OS::Heat::Nonesuch
";

/// Needs a cloud.
pub(crate) const NETWORK: &str = "\
heat_template_version: 2021-04-16
resources:
  net: {type: OS::Neutron::Net}
";
