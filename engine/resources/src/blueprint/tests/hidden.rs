//! What a type learns from a blueprint, and tells it, beyond its schema.

use std::sync::Arc;

use async_trait::async_trait;
use settle_template::{Answers, Evaluated, Map};

use super::depends_on;
use crate::testing::source;
use crate::{
    Blueprint, Context, Descriptor, Property, Provider, Result, Run, Sibling, Siblings, Step,
    heat_catalog,
};

struct OnNetworks(Descriptor);

/// It comes after every `Test::Subnet` on one of its networks, unless it is one.
fn dependencies(me: Sibling<'_>, siblings: &Siblings<'_>) -> Vec<String> {
    let path = ["links", "*", "network"];
    let mine = me.targets(&path);
    let is_subnet = siblings.of("Test::Subnet").any(|it| it.name() == me.name());
    (siblings.of("Test::Subnet").filter(|_| !is_subnet))
        .filter(|subnet| subnet.targets(&path).iter().any(|network| mine.contains(network)))
        .map(|subnet| subnet.name().to_owned())
        .collect()
}

#[async_trait]
impl Provider for OnNetworks {
    fn descriptor(&self) -> &Descriptor {
        &self.0
    }

    async fn create(&self, _: &dyn Context, _: &mut Run) -> Result<Step> {
        Ok(Step::Done)
    }
}

fn compile(main: &str) -> Blueprint {
    let kind = |name: &str| {
        let descriptor =
            Descriptor { service: Some("network".into()), ..Descriptor::new(name, "") };
        Arc::new(OnNetworks(descriptor.depends_on(dependencies).properties([
            Property::list_of_maps("links", [Property::string("network").alias("network_id")]),
            Property::string("description").updatable(),
        ])))
    };
    let catalog = heat_catalog().with(kind("Test::Port")).with(kind("Test::Subnet"));
    Blueprint::compile(&catalog, source(main, &[]), &Map::new(), None).unwrap()
}

#[test]
fn a_type_sees_what_its_siblings_point_at() {
    let blueprint = compile(
        "parameters: {outer: {type: string, default: net}}
resources:
  net: {type: OS::Heat::None}
  inner: {type: Test::Subnet, properties: {links: [{network_id: {get_resource: net}}]}}
  named: {type: Test::Subnet, properties: {links: [{network: net}]}}
  late: {type: Test::Subnet, properties: {links: [{network: {get_attr: [net, id]}}]}}
  by_reference:
    type: Test::Port
    properties:
      description: {list_join: [',', {get_attr: [net, names]}]}
      links: {list_concat: [[{network: other}], [{network: {get_resource: net}}]]}
  by_name: {type: Test::Port, properties: {links: [{network: {get_param: outer}}]}}
  by_attribute: {type: Test::Port, properties: {links: {get_attr: [net, links]}}}
  nowhere: {type: Test::Port}",
    );
    assert_eq!(depends_on(&blueprint, "by_reference"), "net inner");
    assert_eq!(depends_on(&blueprint, "by_name"), "named");
    assert_eq!(depends_on(&blueprint, "by_attribute"), "net late");
    assert_eq!(depends_on(&blueprint, "nowhere"), "");
}

#[test]
fn a_hidden_dependency_that_would_close_a_cycle_is_dropped() {
    let blueprint = compile(
        "resources:
  p1: {type: Test::Port, properties: {links: [{network: one}]}}
  p2: {type: Test::Port, properties: {links: [{network: two}]}}
  s1: {type: Test::Subnet, depends_on: p2, properties: {links: [{network: one}]}}
  s2: {type: Test::Subnet, depends_on: p1, properties: {links: [{network: two}]}}
  s3: {type: Test::Subnet, properties: {links: [{network: two}]}}",
    );
    assert_eq!(depends_on(&blueprint, "p1"), "s1");
    assert_eq!(depends_on(&blueprint, "p2"), "s3");
}

#[test]
fn a_resources_description_stands_in_for_the_property() {
    let blueprint = compile(
        "resources:
  a: {type: Test::Port, description: outer}
  b: {type: Test::Port, description: outer, properties: {description: own}}",
    );
    for (name, expected) in [("a", "outer"), ("b", "own")] {
        let found = blueprint.properties(name, &Answers::new());
        assert!(matches!(found, Ok(Evaluated::Value(found)) if found["description"] == expected));
    }
}

#[test]
fn the_services_of_a_groups_members_are_needed() {
    let main = "resources:
  g: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: Test::Port}}}";
    assert_eq!(Vec::from_iter(compile(main).validate().unwrap().services.into_keys()), ["network"]);
}
