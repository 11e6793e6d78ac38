//! `OS::Magnum::ClusterTemplate`. Its name is the marker until its id is stored.

use settle_resources::{Descriptor, Failure, Field, Property, Result, Run};
use settle_template::{Map, Value};

use crate::client::Collection;
use crate::properties::{at_least, fixed_name, formatted, one_of};
use crate::shape::object::{Hooks, Object};

pub(super) fn resource_type() -> Object {
    let flag = |name: &'static str, about: &'static str, default: bool| {
        Property::boolean(name).about(about).default(default)
    };
    let descriptor =
        Descriptor::new("OS::Magnum::ClusterTemplate", "The settings that clusters are made from.")
            .properties([
                fixed_name(),
                one_of("coe", ["kubernetes", "swarm", "mesos"])
                    .about("What runs the containers.")
                    .required(),
                Collection::IMAGES.property("image").about("The image of its servers.").required(),
                Collection::FLAVORS.property("flavor").about("The flavor of its workers."),
                Collection::FLAVORS
                    .property("master_flavor")
                    .about("The flavor of its control plane."),
                super::keypair(),
                one_of("server_type", ["vm", "bm"])
                    .about("Whether its servers are virtual or bare metal.")
                    .default("vm"),
                Collection::NETWORKS
                    .property("external_network")
                    .about("The network that leads outside.")
                    .required(),
                Collection::NETWORKS
                    .property("fixed_network")
                    .about("The network of its servers. By default, each cluster makes one."),
                Collection::SUBNETS.property("fixed_subnet").about("Their subnet."),
                formatted("dns_nameserver", "ip_addr").about("Their DNS server."),
                Property::string("network_driver").about("The network of its containers."),
                one_of("volume_driver", ["cinder", "rexray"])
                    .about("What gives its containers volumes."),
                at_least("docker_volume_size", 1)
                    .about("The GiB of each server's volume for containers."),
                one_of("docker_storage_driver", ["devicemapper", "overlay"])
                    .about("How containers are stored there.")
                    .default("devicemapper"),
                Property::string("http_proxy").about("Its servers' proxy for HTTP."),
                Property::string("https_proxy").about("Their proxy for HTTPS."),
                Property::string("no_proxy").about("The hosts that they reach without one."),
                Property::map("labels").about("Settings for Magnum's driver."),
                flag("tls_disabled", "Whether a cluster's API goes without TLS.", false),
                flag("public", "Whether all projects may use it.", false).updatable(),
                flag("registry_enabled", "Whether a cluster has a registry of images.", false),
                flag(
                    "master_lb_enabled",
                    "Whether a load balancer fronts the control plane.",
                    true,
                ),
                flag("floating_ip_enabled", "Whether its servers have floating IPs.", true),
            ]);
    Object::new(Collection::CLUSTER_TEMPLATES, descriptor)
        .rename("image", "image_id")
        .rename("flavor", "flavor_id")
        .rename("master_flavor", "master_flavor_id")
        .rename("keypair", "keypair_id")
        .rename("external_network", "external_network_id")
        .hooks(Template)
}

struct Template;

impl Hooks for Template {
    fn validate(&self, given: Field<'_>) -> Result<()> {
        match given.field("coe").text().zip(given.field("volume_driver").text()) {
            Some((coe, driver)) if (coe == "kubernetes") != (driver == "cinder") => {
                Err(Failure::invalid(format!("the volume_driver {driver} is not for {coe}")))
            }
            _ => Ok(()),
        }
    }

    fn adjust(&self, body: &mut Map, run: &Run, _: Option<&Value>) -> Result<()> {
        body.entry("labels").and_modify(|it| *it = run.property("labels").text_map().into());
        Ok(())
    }
}
