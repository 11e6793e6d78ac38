heat_template_version: 2021-04-16

description: >
  Web servers behind a load balancer, and an alarm that adds one when they are busy. Aodh must be able
  to reach the server that runs the stack:
  settle up examples/autoscaling/main.yaml --server URL -p image=IMAGE -p flavor=FLAVOR

parameters:
  image: {type: string, constraints: [custom_constraint: glance.image]}
  flavor: {type: string, constraints: [custom_constraint: nova.flavor]}

resources:
  network:
    type: OS::Neutron::Net

  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 192.168.41.0/24}

  balancer:
    type: OS::Octavia::LoadBalancer
    properties: {vip_subnet: {get_resource: subnet}}

  listener:
    type: OS::Octavia::Listener
    properties: {loadbalancer: {get_resource: balancer}, protocol: HTTP, protocol_port: 80}

  pool:
    type: OS::Octavia::Pool
    properties: {listener: {get_resource: listener}, protocol: HTTP, lb_algorithm: ROUND_ROBIN}

  monitor:
    type: OS::Octavia::HealthMonitor
    properties: {pool: {get_resource: pool}, type: TCP, delay: 5, timeout: 5, max_retries: 3}

  group:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 3
      resource:
        type: member.yaml
        properties:
          image: {get_param: image}
          flavor: {get_param: flavor}
          subnet: {get_resource: subnet}
          pool: {get_resource: pool}
          group: {get_param: OS::stack_id}

  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: group}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
      cooldown: 300

  busy:
    type: OS::Aodh::GnocchiAggregationByResourcesAlarm
    properties:
      description: Each server has used over 240 s of CPU in 300 s.
      resource_type: instance
      query:
        str_replace:
          template: '{"=": {"server_group": "GROUP"}}'
          params: {GROUP: {get_param: OS::stack_id}}
      metric: cpu
      aggregation_method: rate:mean
      granularity: 300
      comparison_operator: gt
      threshold: 240000000000
      alarm_actions: [get_attr: [grow, alarm_url]]

outputs:
  address: {value: {get_attr: [balancer, vip_address]}}
  pool: {value: {get_resource: pool}}
  alarm: {value: {get_resource: busy}}
