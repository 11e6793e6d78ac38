heat_template_version: 2021-04-16
resources:
  kind: {type: OS::Cinder::VolumeType, properties: {name: {get_param: OS::stack_name}, metadata: {speed: fast}}}
  specs: {type: OS::Cinder::QoSSpecs, properties: {specs: {read_iops_sec: '100'}}}
outputs:
  objects:
    value:
      - block-storage types/{kind}
      - block-storage qos-specs/{specs}
