//! Whole stacks of the types that bear CloudFormation's names.

use reqwest::Method;
use serde_json::{Value, json};

use crate::project::{Project, text};
use crate::stack::Stack;

fn of(kind: &str, properties: Value) -> Value {
    json!({"Type": format!("AWS::{kind}"), "Properties": properties})
}

fn id(name: &str) -> Value {
    json!({"Ref": name})
}

/// An instance in a VPC with a way out, and these resources beside it or in their place.
fn template(more: Value) -> String {
    let ssh =
        json!({"IpProtocol": "tcp", "FromPort": "22", "ToPort": "22", "CidrIp": "192.0.2.0/24"});
    let mut all = json!({
        "Vpc": of("EC2::VPC", json!({"CidrBlock": "10.9.0.0/16"})),
        "Subnet": of("EC2::Subnet", json!({"VpcId": id("Vpc"), "CidrBlock": "10.9.0.0/24"})),
        "Table": of("EC2::RouteTable", json!({"VpcId": id("Vpc")})),
        "Routed": of("EC2::SubnetRouteTableAssociation", json!({"RouteTableId": id("Table"), "SubnetId": id("Subnet")})),
        "Gateway": of("EC2::InternetGateway", json!({})),
        "Attached": of("EC2::VPCGatewayAttachment", json!({"VpcId": id("Vpc"), "InternetGatewayId": id("Gateway")})),
        "Group": of("EC2::SecurityGroup", json!({"GroupDescription": "ssh", "SecurityGroupIngress": [ssh]})),
        "Web": web("cirros", "one"),
        "Address": of("EC2::EIP", json!({})),
        "Bound": of("EC2::EIPAssociation", json!({"EIP": id("Address"), "InstanceId": id("Web")})),
        "Disk": of("EC2::Volume", json!({"Size": 1, "AvailabilityZone": {"Fn::GetAtt": ["Web", "AvailabilityZone"]}})),
        "Mounted": of("EC2::VolumeAttachment", json!({"InstanceId": id("Web"), "VolumeId": id("Disk"), "Device": "/dev/vdb"})),
    });
    all.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let mut outputs = Value::from_iter(
        ["Web", "Address", "Disk", "Group"].map(|it| (it, json!({"Value": id(it)}))),
    );
    outputs["Ip"] = json!({"Value": {"Fn::GetAtt": ["Web", "PrivateIp"]}});
    json!({"AWSTemplateFormatVersion": "2010-09-09", "Resources": all, "Outputs": outputs})
        .to_string()
}

fn web(image: &str, script: &str) -> Value {
    let tags = [json!({"Key": "role", "Value": "web"})];
    of(
        "EC2::Instance",
        json!({"ImageId": image, "InstanceType": "m1.tiny", "SubnetId": id("Subnet"), "SecurityGroupIds": [id("Group")], "UserData": script, "Tags": tags}),
    )
}

#[tokio::test]
async fn an_instance_in_a_vpc_is_repaired_and_replaced_under_its_address_and_its_volume() {
    let project = Project::create().await;
    let (stack, user) = (Stack::new(&project), &project.member);
    let first = stack.up(&template(json!({})), &[]).await.outputs();
    let address = project.only("floatingips").await;
    assert_eq!(
        [&address["floating_ip_address"], &address["fixed_ip_address"]],
        [&first["Address"], &first["Ip"]]
    );

    // Another spelling of its image is no change.
    let image = project.server(&first["Web"]).await["image"]["id"].take();
    let same = template(json!({"Web": web(&text(&image), "one")}));
    assert_eq!(stack.up(&same, &[]).await.outputs(), first);

    let rules = user.get("network", "v2.0/security-group-rules?port_range_min=22").await;
    let rule =
        format!("v2.0/security-group-rules/{}", text(&rules["security_group_rules"][0]["id"]));
    user.call(Method::DELETE, "network", &rule, Value::Null).await;
    let role = format!("servers/{}/metadata/role", text(&first["Web"]));
    user.call(Method::DELETE, "compute", &role, Value::Null).await;
    let (_, drift) = stack.says("drift demo").await;
    assert!(drift.contains("SecurityGroupIngress") && drift.contains("Tags"), "{drift}");
    assert_eq!(stack.up(&same, &["--repair"]).await.outputs(), first);
    assert_eq!(stack.says("drift demo").await.0, Some(0));

    let second = stack.up(&template(json!({"Web": web("cirros", "two")})), &[]).await.outputs();
    assert_ne!(second["Web"], first["Web"]);
    assert_eq!([&second["Address"], &second["Disk"]], [&first["Address"], &first["Disk"]]);
    assert_eq!(project.only("floatingips").await["fixed_ip_address"], second["Ip"]);
    assert_eq!(project.volumes().await[0]["attachments"][0]["server_id"], second["Web"]);

    // A wider range needs the old one gone first, from under all of that.
    let wider = of("EC2::Subnet", json!({"VpcId": id("Vpc"), "CidrBlock": "10.9.0.0/23"}));
    let third = stack
        .up(&template(json!({"Web": web("cirros", "two"), "Subnet": wider})), &[])
        .await
        .outputs();
    assert_eq!(third["Web"], second["Web"]);
    assert_eq!(project.only("floatingips").await["fixed_ip_address"], third["Ip"]);
    assert_eq!(stack.says("drift demo").await.0, Some(0));
    stack.down(project).await;
}

#[tokio::test]
async fn a_group_and_a_launch_configuration_make_instances_like_one_that_they_name() {
    let group = |key: &str, from: &str| {
        of(
            "AutoScaling::AutoScalingGroup",
            json!({key: id(from), "MinSize": 1, "MaxSize": 1, "AvailabilityZones": ["nova"], "VPCZoneIdentifier": [id("Subnet")]}),
        )
    };
    let project = Project::create().await;
    let stack = Stack::new(&project);
    let more = json!({
        "Larger": of("AutoScaling::LaunchConfiguration", json!({"InstanceId": id("Web"), "InstanceType": "m1.small"})),
        "ByConfiguration": group("LaunchConfigurationName", "Larger"),
        "ByInstance": group("InstanceId", "Web"),
    });
    let outputs = stack.up(&template(more), &[]).await.outputs();
    let (model, servers) = (project.server(&outputs["Web"]).await, project.list("servers").await);
    let mut flavors = Vec::from_iter(servers.iter().map(|it| text(&it["flavor"]["original_name"])));
    flavors.sort();
    assert_eq!(flavors, ["m1.small", "m1.tiny", "m1.tiny"]);
    for key in ["image", "security_groups"] {
        assert!(servers.iter().all(|it| it[key] == model[key]), "{key}: {servers:#?}");
    }
    stack.down(project).await;
}

#[tokio::test]
async fn a_groups_instances_are_in_its_load_balancer_for_as_long_as_they_run() {
    let with = |size: u64, port: u64, script: &str| {
        let listeners = [json!({"LoadBalancerPort": 80, "InstancePort": port, "Protocol": "HTTP"})];
        let mut group = of(
            "AutoScaling::AutoScalingGroup",
            json!({"LaunchConfigurationName": id("Launch"), "MinSize": 0, "MaxSize": 3, "DesiredCapacity": size, "AvailabilityZones": ["nova"], "VPCZoneIdentifier": [id("Subnet")], "LoadBalancerNames": [id("Balancer")]}),
        );
        group["UpdatePolicy"] = json!({"AutoScalingRollingUpdate": {}});
        let all = json!({
            "Vpc": of("EC2::VPC", json!({})),
            "Subnet": of("EC2::Subnet", json!({"VpcId": id("Vpc"), "CidrBlock": "10.9.0.0/24"})),
            "Balancer": of("ElasticLoadBalancing::LoadBalancer", json!({"AvailabilityZones": ["nova"], "Listeners": listeners})),
            "Launch": of("AutoScaling::LaunchConfiguration", json!({"ImageId": "cirros", "InstanceType": "m1.tiny", "UserData": script})),
            "Group": group,
        });
        json!({"AWSTemplateFormatVersion": "2010-09-09", "Resources": all}).to_string()
    };
    let project = Project::create().await;
    let (stack, user) = (Stack::new(&project), &project.member);
    for (size, port, script) in [(2, 8080, "one"), (2, 9090, "one"), (1, 9090, "two")] {
        stack.up(&with(size, port, script), &[]).await.outputs();
        let pools = user.get("load-balancer", "v2/lbaas/pools").await["pools"].take();
        let [pool] = &pools.as_array().unwrap()[..] else { panic!("{pools:#}") };
        let members = user
            .get("load-balancer", &format!("v2/lbaas/pools/{}/members", text(&pool["id"])))
            .await;
        let members = members["members"].as_array().unwrap();
        let servers = project.list("servers").await;
        assert_eq!((members.len(), servers.len()), (size as usize, size as usize));
        let has = |server: &Value| {
            members.iter().any(|it| it["name"] == server["id"] && it["protocol_port"] == port)
        };
        assert!(servers.iter().all(has), "{members:#?}");
    }
    stack.down(project).await;
}
