//! That every type declares what it does with secrets.

use serde_json::json;
use settle_resources::Query;
use settle_template::Marks;

use crate::catalog;

#[test]
fn every_attribute_that_sounds_like_a_secret_is_declared_as_one() {
    let catalog = catalog();
    let mut declared = 0;
    for descriptor in catalog.descriptors() {
        for name in descriptor.attributes.iter().map(|attribute| &attribute.name) {
            let words = ["url", "private", "token", "password", "secret", "collect"];
            // These only say where something is, or when it ends.
            let plain = [
                "secret_ref",
                "secret_refs",
                "password_expires_at",
                "RootURL",
                "WebsiteURL",
                "PrivateDnsName",
                "PrivateIp",
                "PrivateIpAddress",
            ];
            if words.iter().any(|word| name.to_lowercase().contains(word))
                && !plain.contains(&name.as_str())
            {
                let made = descriptor.secrets.made(&Query::Attribute(vec![json!(name)]));
                assert!(made.any(), "{name} of {}", descriptor.name);
                declared += 1;
            }
        }
    }
    assert!(declared >= 8, "{declared}");
}

#[test]
fn every_group_hands_its_marks_to_its_members() {
    let catalog = catalog();
    let holds_stack = |name| catalog.get(name).is_some_and(|kind| kind.descriptor().holds_stack());
    let groups = Vec::from_iter(
        catalog.descriptors().map(|it| it.name.as_str()).filter(|it| holds_stack(it)),
    );
    assert!(groups.len() >= 7, "{groups:?}");
    for name in groups {
        let (flow, given) = (catalog.secrets(name), Marks::Whole.under(&["Parameters", "p"]));
        let as_parameters = flow.parameters(&given).part("p").any();
        assert!(as_parameters || flow.members(&Marks::Whole, None).any(), "{name}");
    }
}
