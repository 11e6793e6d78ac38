//! The rows of the types that bear CloudFormation's names.

use serde_json::{Value, json};

use super::row::Row;

fn id(name: &str) -> Value {
    json!({"get_resource": name})
}

fn in_vpc(kind: &'static str, service: &'static str, path: &'static str) -> Row {
    Row::new(kind, service, path).given("vpc", "AWS::EC2::VPC", json!({}))
}

fn in_subnet(kind: &'static str, service: &'static str, path: &'static str) -> Row {
    let subnet = json!({"VpcId": id("vpc"), "CidrBlock": "10.9.0.0/24"});
    in_vpc(kind, service, path).given("subnet", "AWS::EC2::Subnet", subnet)
}

fn with_instances(kind: &'static str, service: &'static str, path: &'static str) -> Row {
    let instance =
        json!({"ImageId": "cirros", "InstanceType": "m1.tiny", "SubnetId": id("subnet")});
    in_subnet(kind, service, path).given("instance", "AWS::EC2::Instance", instance)
}

fn tags(value: &str) -> Value {
    json!([{"Key": "role", "Value": value}])
}

rows! {
    vpc: Row::new("AWS::EC2::VPC", "network", "v2.0/networks/<id>")
        .brings(&["routers"])
        .create(json!({"CidrBlock": "10.0.0.0/16", "Tags": tags("web")}), json!({"network": {"tags": ["role=web"]}}))
        .update(json!({"CidrBlock": "10.0.0.0/8", "Tags": tags("db")}), json!({"network": {"tags": ["role=db"]}}));

    subnet: in_vpc("AWS::EC2::Subnet", "network", "v2.0/ports?network_id=<vpc>")
        .brings(&["ports"])
        .create(
            json!({"VpcId": "<vpc>", "CidrBlock": "10.9.0.0/24"}),
            json!({"ports": [{"fixed_ips": [{"subnet_id": "<id>", "ip_address": "10.9.0.1"}]}]}),
        )
        .deleted(json!({"ports": []}));

    route_table: in_vpc("AWS::EC2::RouteTable", "network", "v2.0/routers/<id>")
        .create(json!({"VpcId": "<vpc>"}), json!({"router": {"tags": ["vpc:<vpc>"], "external_gateway_info": null}}));

    route_table_association: in_subnet("AWS::EC2::SubnetRouteTableAssociation", "network", "v2.0/ports?device_id=<table>")
        .given("table", "AWS::EC2::RouteTable", json!({"VpcId": id("vpc")}))
        .moves(&["ports"])
        .create(json!({"RouteTableId": "<table>", "SubnetId": "<subnet>"}), json!({"ports": [{"network_id": "<vpc>"}]}))
        .deleted(json!({"ports": []}));

    gateway_attachment: in_vpc("AWS::EC2::VPCGatewayAttachment", "network", "v2.0/routers/<table>")
        .given("table", "AWS::EC2::RouteTable", json!({"VpcId": id("vpc")}))
        .given("gateway", "AWS::EC2::InternetGateway", json!({}))
        .create(json!({"VpcId": "<vpc>", "InternetGatewayId": "<gateway>"}), json!({"router": {"external_gateway_info": {"enable_snat": true}}}))
        .deleted(json!({"router": {"external_gateway_info": null}}));

    interface: in_subnet("AWS::EC2::NetworkInterface", "network", "v2.0/ports/<id>")
        .given("group", "AWS::EC2::SecurityGroup", json!({"GroupDescription": "web"}))
        .create(
            json!({"SubnetId": "<subnet>", "PrivateIpAddress": "10.9.0.7", "Description": "one"}),
            json!({"port": {"network_id": "<vpc>", "fixed_ips": [{"ip_address": "10.9.0.7"}], "description": "one"}}),
        )
        .update(json!({"GroupSet": ["<group>"], "Tags": tags("web")}), json!({"port": {"security_groups": ["<group>"], "tags": ["role=web"]}}));

    security_group: Row::new("AWS::EC2::SecurityGroup", "network", "v2.0/security-groups/<id>")
        .brings(&["security_group_rules"])
        .create(
            json!({
                "GroupDescription": "web",
                "SecurityGroupIngress": [{"IpProtocol": "icmp", "FromPort": -1, "ToPort": -1, "CidrIp": "10.0.0.0/8"}],
                "SecurityGroupEgress": [{"IpProtocol": "-1", "CidrIp": "10.1.0.0/16"}],
            }),
            json!({"security_group": {"description": "web", "security_group_rules": [
                {"direction": "ingress", "protocol": "icmp", "port_range_min": null, "remote_ip_prefix": "10.0.0.0/8"},
                {"direction": "egress", "protocol": null, "remote_ip_prefix": "10.1.0.0/16"},
            ]}}),
        )
        .update(
            json!({"SecurityGroupIngress": [{"IpProtocol": "tcp", "FromPort": "22", "ToPort": "22", "SourceSecurityGroupName": "default"}]}),
            json!({"security_group": {"security_group_rules": [{"port_range_min": 22, "remote_ip_prefix": null}, {"direction": "egress"}]}}),
        );

    instance: in_subnet("AWS::EC2::Instance", "compute", "servers/<id>")
        .given("disk", "AWS::EC2::Volume", json!({"AvailabilityZone": "nova", "Size": 1}))
        .brings(&["ports"])
        .create(
            json!({
                "ImageId": "cirros", "InstanceType": "m1.tiny", "SubnetId": "<subnet>", "Tags": tags("web"),
                "Volumes": [{"Device": "/dev/vdb", "VolumeId": "<disk>"}], "UserData": "true",
            }),
            json!({"server": {"status": "ACTIVE", "metadata": {"role": "web"}, "os-extended-volumes:volumes_attached": [{"id": "<disk>"}]}}),
        )
        .update(
            json!({"Tags": tags("db"), "InstanceType": "m1.small"}),
            json!({"server": {"metadata": {"role": "db"}, "flavor": {"original_name": "m1.small"}}}),
        );

    address: with_instances("AWS::EC2::EIP", "network", "v2.0/floatingips/<id>")
        .create(json!({"InstanceId": "<instance>"}), json!({"floatingip": {"port_details": {"device_id": "<instance>"}}}))
        .update(json!({"InstanceId": null}), json!({"floatingip": {"port_id": null}}));

    address_association: with_instances("AWS::EC2::EIPAssociation", "network", "v2.0/floatingips/<address>")
        .given("address", "AWS::EC2::EIP", json!({}))
        .given("card", "AWS::EC2::NetworkInterface", json!({"SubnetId": id("subnet")}))
        .create(
            json!({"AllocationId": "<address>", "InstanceId": "<instance>"}),
            json!({"floatingip": {"port_details": {"device_id": "<instance>"}}}),
        )
        .update(json!({"InstanceId": null, "NetworkInterfaceId": "<card>"}), json!({"floatingip": {"port_id": "<card>"}}))
        .deleted(json!({"floatingip": {"port_id": null}}));

    volume: Row::new("AWS::EC2::Volume", "block-storage", "volumes/<id>")
        .create(
            json!({"AvailabilityZone": "nova", "Size": 1, "Tags": tags("web")}),
            json!({"volume": {"size": 1, "metadata": {"role": "web"}}}),
        )
        .update(json!({"Tags": tags("db")}), json!({"volume": {"metadata": {"role": "db"}}}));

    volume_attachment: with_instances("AWS::EC2::VolumeAttachment", "block-storage", "volumes/<disk>")
        .given("disk", "AWS::EC2::Volume", json!({"AvailabilityZone": "nova", "Size": 1}))
        .create(
            json!({"InstanceId": "<instance>", "VolumeId": "<disk>", "Device": "/dev/vdc"}),
            json!({"volume": {"attachments": [{"server_id": "<instance>"}]}}),
        )
        .deleted(json!({"volume": {"status": "available"}}));

    load_balancer: with_instances("AWS::ElasticLoadBalancing::LoadBalancer", "load-balancer", "v2/lbaas/loadbalancers/<id>/status")
        .brings(&["ports", "listeners", "pools", "healthmonitors"])
        .create(
            json!({"AvailabilityZones": ["nova"], "Listeners": [{"LoadBalancerPort": 80, "InstancePort": 8080, "Protocol": "HTTP"}], "Instances": ["<instance>"]}),
            json!({"statuses": {"loadbalancer": {"listeners": [{"pools": [{"members": [{"name": "<instance>", "protocol_port": 8080}]}]}]}}}),
        )
        .update(
            json!({"Instances": null, "HealthCheck": {"Target": "HTTP:8080/up", "Interval": 9, "Timeout": 5, "HealthyThreshold": 2, "UnhealthyThreshold": 3}}),
            json!({"statuses": {"loadbalancer": {"listeners": [{"pools": [{"members": [], "health_monitor": {"type": "HTTP"}}]}]}}}),
        );

    bucket: Row::new("AWS::S3::Bucket", "object-store", "<id>")
        .create(
            json!({"AccessControl": "PublicRead", "Tags": tags("web"), "WebsiteConfiguration": {"IndexDocument": "index.html"}}),
            json!({"x-container-read": ".r:*", "x-container-meta-s3-tag-role": "web", "x-container-meta-web-index": "index.html"}),
        )
        .update(json!({"AccessControl": "Private", "Tags": null}), json!({"x-container-read": null, "x-container-meta-s3-tag-role": null}));
}
