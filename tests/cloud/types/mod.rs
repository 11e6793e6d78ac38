//! Every cloud type through create, update and delete: once plainly, with a check and an adoption on
//! the way, and then with a fault at each of its calls in turn.
//!
//! A [`Row`](row::Row) says what one type is given and what the cloud must then show. What it
//! depends on is made beforehand, by another stack, so that only its own calls count.

mod inventory;
mod rig;
mod row;
mod trial;

use std::collections::BTreeSet;

/// Declares the rows of a module, and the tests `NAME::plain` and `NAME::faults` for each.
macro_rules! rows {
    ($($name:ident: $row:expr;)*) => {
        pub(super) fn rows() -> Vec<Row> {
            vec![$($name()),*]
        }
        $(
            fn $name() -> Row {
                $row
            }

            mod $name {
                #[tokio::test]
                async fn plain() {
                    crate::types::trial::run(super::$name(), &[]).await;
                }

                #[tokio::test]
                async fn faults() {
                    use crate::proxy::Fault::{HoldReply, LoseReply};
                    crate::types::trial::run(super::$name(), &[LoseReply, HoldReply]).await;
                }
            }
        )*
    };
}

mod aodh;
mod aws;
mod barbican;
mod blazar;
mod cinder;
mod designate;
mod glance;
mod heat;
mod ironic;
mod keystone;
mod magnum;
mod manila;
mod mistral;
mod neutron;
mod neutron_plugins;
mod nova;
mod octavia;
mod swift;
mod trove;
mod zaqar;
mod zun;

/// It has no object, and `services.rs` has its test.
const WITHOUT_A_ROW: &str = "OS::Heat::SwiftSignal";

#[test]
fn plainly_every_cloud_type_has_a_row() {
    let rows = [
        aodh::rows,
        aws::rows,
        barbican::rows,
        blazar::rows,
        cinder::rows,
        designate::rows,
        glance::rows,
        heat::rows,
        ironic::rows,
        keystone::rows,
        magnum::rows,
        manila::rows,
        mistral::rows,
        neutron::rows,
        neutron_plugins::rows,
        nova::rows,
        octavia::rows,
        swift::rows,
        trove::rows,
        zaqar::rows,
        zun::rows,
    ];
    let rows = rows.into_iter().flat_map(|rows| rows());
    let covered = BTreeSet::from_iter(rows.map(|row| row.kind));
    let catalog = settle_openstack::catalog();
    let cloud_types = catalog.descriptors().filter(|it| it.service.is_some());
    let mut missing = Vec::from_iter(cloud_types.map(|it| it.name.as_str()));
    missing.retain(|name| !covered.contains(name) && *name != WITHOUT_A_ROW);
    assert_eq!(missing, [""; 0]);
}
