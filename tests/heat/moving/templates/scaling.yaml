heat_template_version: 2021-04-16
description: A group that an alarm scales.

parameters:
  cooldown: {type: number, default: 0}

resources:
  group:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 5
      cooldown: {get_param: cooldown}
      resource: {type: OS::Neutron::Port, properties: {network: private}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties: {auto_scaling_group_id: {get_resource: group}, adjustment_type: change_in_capacity, scaling_adjustment: 1}
  shrink:
    type: OS::Heat::ScalingPolicy
    properties: {auto_scaling_group_id: {get_resource: group}, adjustment_type: change_in_capacity, scaling_adjustment: -1}
  alarm:
    type: OS::Aodh::EventAlarm
    properties:
      event_type: compute.instance.update
      alarm_actions: [{get_attr: [grow, alarm_url]}]

outputs:
  size: {value: {get_attr: [group, current_size]}}
  members: {value: {get_attr: [group, refs_map]}}
  grow: {value: {get_attr: [grow, alarm_url]}}
  shrink: {value: {get_attr: [shrink, alarm_url]}}
  signal_url: {value: {get_attr: [shrink, signal_url]}}
