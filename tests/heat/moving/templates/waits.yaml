heat_template_version: 2021-04-16
description: Wait conditions whose handles have a token, a signed URL, a queue in Zaqar, and an object in Swift.

parameters:
  count: {type: number, default: 1}

resources:
  token: {type: OS::Heat::WaitConditionHandle}
  signed: {type: AWS::CloudFormation::WaitConditionHandle}
  queue: {type: OS::Heat::WaitConditionHandle, properties: {signal_transport: ZAQAR_SIGNAL}}
  object: {type: OS::Heat::SwiftSignalHandle}
  for_queue: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: queue}, timeout: 900, count: {get_param: count}}}
  for_token: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: token}, timeout: 900, count: {get_param: count}}}
  for_signed: {type: AWS::CloudFormation::WaitCondition, properties: {Handle: {get_resource: signed}, Timeout: 900, Count: {get_param: count}}}
  url: {type: OS::Heat::Value, properties: {value: {get_resource: signed}}}
  for_object: {type: OS::Heat::SwiftSignal, properties: {handle: {get_resource: object}, timeout: 900}}

outputs:
  data: {value: [{get_attr: [for_token, data]}, {get_attr: [for_signed, Data]}, {get_attr: [for_queue, data]}, {get_attr: [for_object, data]}]}
  token: {value: {get_attr: [token, curl_cli]}}
  signed: {value: {get_resource: signed}}
  object: {value: {get_attr: [object, curl_cli]}}
