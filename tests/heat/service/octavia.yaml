heat_template_version: 2021-04-16
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  balancer:
    type: OS::Octavia::LoadBalancer
    properties: {vip_subnet: {get_resource: subnet}, vip_address: 10.9.0.5, description: web}
  listener:
    type: OS::Octavia::Listener
    properties: {loadbalancer: {get_resource: balancer}, protocol: HTTP, protocol_port: 80, connection_limit: 9}
  pool:
    type: OS::Octavia::Pool
    properties: {listener: {get_resource: listener}, protocol: HTTP, lb_algorithm: ROUND_ROBIN, session_persistence: {type: SOURCE_IP}}
  monitor:
    type: OS::Octavia::HealthMonitor
    properties: {pool: {get_resource: pool}, type: HTTP, delay: 5, timeout: 4, max_retries: 3, url_path: /up}
  member:
    type: OS::Octavia::PoolMember
    properties: {pool: {get_resource: pool}, address: 10.9.0.9, protocol_port: 8080, weight: 2}
  policy: {type: OS::Octavia::L7Policy, properties: {listener: {get_resource: listener}, action: REJECT}}
  rule:
    type: OS::Octavia::L7Rule
    properties: {l7policy: {get_resource: policy}, type: PATH, compare_type: STARTS_WITH, value: /admin}
outputs:
  objects:
    value:
      - load-balancer v2/lbaas/loadbalancers/{balancer}
      - load-balancer v2/lbaas/listeners/{listener}
      - load-balancer v2/lbaas/pools/{pool}
      - load-balancer v2/lbaas/healthmonitors/{monitor}
      - load-balancer v2/lbaas/pools/{pool}/members/{member}
      - load-balancer v2/lbaas/l7policies/{policy}
      - load-balancer v2/lbaas/l7policies/{policy}/rules/{rule}
