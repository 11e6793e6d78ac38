//! Magnum's types.

mod cluster;
mod template;

use std::sync::Arc;

use settle_resources::{Property, Provider};
use settle_template::Constraint;

use crate::client::KEYPAIR;

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![cluster::resource_type().into(), template::resource_type().into()]
}

fn keypair() -> Property {
    Property::string("keypair")
        .about("The keypair for its servers.")
        .constraint(Constraint::custom(KEYPAIR))
}
