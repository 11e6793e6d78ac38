//! From the names of Keystone's objects to their ids.

use std::collections::BTreeSet;

use reqwest::Method;
use settle_resources::{Failure, Fields, Result};
use settle_template::Value;

use super::Cloud;
use super::lookup::{is_keystone_id, not_found, pluck};

impl Cloud {
    /// The id of a `user`, a `project` or the like, given as an id, `NAME` or `NAME{DOMAIN}`.
    pub(crate) async fn keystone_id(&self, what: &str, text: &str) -> Result<String> {
        match text.strip_suffix('}').and_then(|rest| rest.rsplit_once('{')) {
            Some((name, "default")) => self.named(what, name, Some("default")).await,
            Some((name, domain)) => {
                let domain = self.named("domain", domain, None).await?;
                self.named(what, name, Some(&domain)).await
            }
            None => self.named(what, text, None).await,
        }
    }

    /// The ids of these projects.
    pub(crate) async fn project_ids(&self, projects: BTreeSet<String>) -> Result<BTreeSet<String>> {
        let mut ids = BTreeSet::new();
        for project in projects {
            ids.insert(self.keystone_id("project", &project).await?);
        }
        Ok(ids)
    }

    async fn named(&self, what: &str, text: &str, domain: Option<&str>) -> Result<String> {
        // Only administrators may list, so what has the form of an id is taken for one.
        if is_keystone_id(text) {
            return Ok(text.to_owned());
        }
        let many = format!("{what}s");
        let filter = [("name", Some(text)), ("domain_id", domain)];
        let filter = Vec::from_iter(filter.iter().filter_map(|(key, it)| Some((key, (*it)?))));
        let reply = self.keystone(Method::GET, &[&many], |request| request.query(&filter)).await?;
        if !reply.status.is_success() {
            return Err(reply.refusal(&Method::GET, []));
        }
        let listed: Value = reply.json()?;
        let mut named = Vec::from_iter(listed.field(&many).list());
        // To Keystone a name has no case. Its database may overlook accents too.
        named.retain(|it| it.field("name").str().to_lowercase() == text.to_lowercase());
        if named.iter().any(|it| it["name"] == text) {
            named.retain(|it| it["name"] == text);
        }
        match pluck(named, "id")[..] {
            [id] => Ok(id.to_owned()),
            [] => Err(not_found(what, text)),
            ref ids => {
                let message = format!("{} {many} are named {text:?}; give an id", ids.len());
                Err(Failure::new("PhysicalResourceNameAmbiguity", message))
            }
        }
    }
}
