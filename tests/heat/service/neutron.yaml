heat_template_version: 2021-04-16
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}
  scope: {type: OS::Neutron::AddressScope}
  policy: {type: OS::Neutron::QoSPolicy, properties: {description: slow}}
  limit: {type: OS::Neutron::QoSBandwidthLimitRule, properties: {policy: {get_resource: policy}, max_kbps: 100}}
  label: {type: OS::Neutron::MeteringLabel, properties: {name: web, description: bytes}}
  meter: {type: OS::Neutron::MeteringRule, properties: {metering_label_id: {get_resource: label}, remote_ip_prefix: 10.0.0.0/8}}
  ike: {type: OS::Neutron::IKEPolicy, properties: {auth_algorithm: sha256, description: keys}}
  ipsec: {type: OS::Neutron::IPsecPolicy, properties: {auth_algorithm: sha256, description: traffic}}
outputs:
  objects:
    value:
      - network v2.0/address-scopes/{scope}
      - network v2.0/qos/policies/{policy}
      - network v2.0/metering/metering-labels/{label}
      - network v2.0/metering/metering-label-rules/{meter}
      - network v2.0/vpn/ikepolicies/{ike}
      - network v2.0/vpn/ipsecpolicies/{ipsec}
