heat_template_version: 2021-04-16
resources:
  vpc: {type: AWS::EC2::VPC, properties: {CidrBlock: 10.9.0.0/16}}
  subnet: {type: AWS::EC2::Subnet, properties: {VpcId: {get_resource: vpc}, CidrBlock: 10.9.0.0/24, AvailabilityZone: nova}}
  card: {type: AWS::EC2::NetworkInterface, properties: {SubnetId: {get_resource: subnet}, PrivateIpAddress: 10.9.0.7}}
  web:
    type: AWS::EC2::Instance
    properties: {ImageId: cirros, InstanceType: m1.tiny, NetworkInterfaces: [{get_resource: card}], Tags: [{Key: a, Value: b}]}
  address: {type: AWS::EC2::EIP}
  disk: {type: AWS::EC2::Volume, properties: {AvailabilityZone: nova, Size: 1}}
outputs:
  objects:
    value:
      - network v2.0/networks/{vpc}
      - network v2.0/subnets/{subnet}
      - network v2.0/ports/{card}
      - network v2.0/floatingips/{address}
      - compute servers/{web}
      - block-storage volumes/{disk}
