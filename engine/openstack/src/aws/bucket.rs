//! `AWS::S3::Bucket`.

use serde_json::json;
use settle_resources::{Descriptor, Field, Fields, Property};
use settle_template::{Map, Value};

use super::tags;
use crate::properties::one_of;
use crate::shape::translated::Translated;
use crate::swift;

const ACCESS: &str = "AccessControl";
const WEBSITE: &str = "WebsiteConfiguration";
/// Each key of the website, with its key in the container's metadata.
const PAGES: [(&str, &str); 2] = [("IndexDocument", "Web-Index"), ("ErrorDocument", "Web-Error")];
/// How the key of a tag begins there.
const TAG: &str = "S3-Tag-";

pub(super) fn resource_type() -> Translated {
    let levels = [
        "Private",
        "PublicRead",
        "PublicReadWrite",
        "AuthenticatedRead",
        "BucketOwnerRead",
        "BucketOwnerFullControl",
    ];
    let pages = [
        Property::string(PAGES[0].0).about("The object that stands for a folder."),
        Property::string(PAGES[1].0).about("How the names of its error pages end."),
    ];
    let properties = [
        one_of(ACCESS, levels).about(
            "PublicRead lets anyone read, and PublicReadWrite also any user of the cloud write. \
             With the others it is the project's alone.",
        ),
        Property::map_of(WEBSITE, pages).about("How Swift serves it as a website."),
        tags::property(),
    ];
    let descriptor = Descriptor::new("AWS::S3::Bucket", "A container of Swift's.")
        .properties(properties.map(Property::updatable))
        .attributes([("DomainName", "Swift's host."), ("WebsiteURL", "Its URL.")]);
    let readers = |it: &Map| it.field(ACCESS).str().starts_with("Public").then_some(".r:*").into();
    let writers = |it: &Map| (it.field(ACCESS).str() == "PublicReadWrite").then_some("*:*").into();
    Translated::new(swift::container::resource_type(), descriptor)
        .convert(&[ACCESS], "X-Container-Read", readers, |_, given, acl| {
            level(given, acl, "PublicRead")
        })
        .convert(&[ACCESS], "X-Container-Write", writers, |_, given, acl| {
            level(given, acl, "PublicReadWrite")
        })
        .convert(&["Tags", WEBSITE], "X-Container-Meta", metadata, from_metadata)
        .attribute("DomainName", &["DomainName"])
        .attribute("WebsiteURL", &["WebsiteURL"])
}

/// The level that an ACL which has drifted comes nearest to. `open` is the least that has one.
fn level(given: &Value, acl: &Value, open: &str) -> Value {
    let has_one = Field::from(given).str().starts_with(open);
    match Field::from(acl).is_set() && !has_one {
        true => open.into(),
        false => "Private".into(),
    }
}

fn metadata(properties: &Map) -> Value {
    let tags = properties.field("Tags").list().iter();
    let tags = tags.map(|tag| (format!("{TAG}{}", tag.field("Key").str()), tag["Value"].clone()));
    let page = |(key, name): (_, &str)| {
        Some((name.to_owned(), properties.field(WEBSITE).field(key).text()?.into()))
    };
    tags.chain(PAGES.into_iter().filter_map(page)).collect()
}

fn from_metadata(property: &str, _: &Value, metadata: &Value) -> Value {
    if property == WEBSITE {
        return PAGES
            .into_iter()
            .filter_map(|(key, name)| Some((key, metadata.get(name)?.clone())))
            .collect();
    }
    let tag = |(key, it): (&String, _)| Some(json!({"Key": key.strip_prefix(TAG)?, "Value": it}));
    Field::from(metadata).entries().filter_map(tag).collect()
}
