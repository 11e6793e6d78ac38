//! A share's access rules. Only those that its template has given are ever removed.

use serde_json::json;
use settle_resources::{Claim, Failure, Fields, Instance, Property, Result, Run, Step};
use settle_template::Value;

use crate::client::MANILA;
use crate::properties::one_of;
use crate::shape::object::Api;
use crate::shape::steps::{note, noted, physical_id, wait};

pub(super) const RULES: &str = "access_rules";

pub(super) fn property() -> Property {
    let keys = [
        one_of("access_type", ["ip", "user", "cert", "cephx"])
            .about("How a client is known.")
            .required(),
        Property::string("access_to").about("The client's address or name.").required(),
        one_of("access_level", ["ro", "rw"])
            .about("Whether it may write, as it may by default.")
            .implied("rw"),
    ];
    Property::list_of_maps(RULES, keys)
        .about("Who may mount it.")
        .default(json!([]))
        .unordered()
        .updatable()
}

/// A rule's type, client and level.
fn terms(rule: &Value) -> [&str; 3] {
    let level = rule.field("access_level").text().unwrap_or("rw");
    [rule.field("access_type").str(), rule.field("access_to").str(), level]
}

fn is_among(rule: &Value, rules: &[Value]) -> bool {
    rules.iter().any(|it| terms(it) == terms(rule))
}

async fn held(api: &Api<'_>, share: &str) -> Result<Vec<Value>> {
    api.cloud
        .get(MANILA, &["share-access-rules"])
        .query("share_id", share)
        .list("access_list")
        .await
}

/// One step. Rules go before others come, since a client can have only one.
pub(super) async fn converge(api: &Api<'_>, run: &mut Run, share: &str) -> Result<Step> {
    let (wanted, former) = (run.property(RULES).list().to_vec(), run.former_properties.clone());
    let was_given = |rule: &Value| former.iter().any(|it| is_among(rule, it.field(RULES).list()));
    if wanted.is_empty() && former.is_empty() {
        return Ok(Step::Done);
    }
    let (held, mut is_leaving) = (held(api, share).await?, false);
    for rule in held.iter().filter(|it| was_given(it) && !is_among(it, &wanted)) {
        let id = rule.field("id").str();
        match rule.field("state").str() {
            "queued_to_deny" | "denying" => {}
            "error" if noted(run, id) => return Err(in_error(rule)),
            _ => api.act(share, json!({"deny_access": {"access_id": id}})).await?,
        }
        note(run, id);
        is_leaving = true;
    }
    let mut is_pending = is_leaving;
    for rule in wanted.iter().filter(|_| !is_leaving) {
        match held.iter().find(|it| terms(it) == terms(rule)).map(|it| it.field("state").str()) {
            Some("active") => continue,
            Some("error") => return Err(in_error(rule)),
            Some(_) => {}
            None => {
                let [kind, to, level] = terms(rule);
                api.act(share, json!({"allow_access": {"access_type": kind, "access_to": to, "access_level": level}})).await?;
            }
        }
        is_pending = true;
    }
    Ok(if is_pending { wait(run, "the share's access rules to take effect") } else { Step::Done })
}

fn in_error(rule: &Value) -> Failure {
    Failure::new("ResourceInError", format!("The access rule for {} is in error", terms(rule)[1]))
}

/// The template's rules that are left, unless all are.
pub(super) async fn drift(api: &Api<'_>, instance: &Instance) -> Result<Option<Value>> {
    let (held, given) =
        (held(api, &physical_id(instance)?).await?, instance.property(RULES).list());
    let left = Vec::from_iter(given.iter().filter(|rule| is_among(rule, &held)).cloned());
    Ok((left.len() < given.len()).then(|| left.into()))
}

pub(super) async fn undeclared(api: &Api<'_>, instance: &Instance) -> Result<Vec<Claim>> {
    let (held, given) =
        (held(api, &physical_id(instance)?).await?, instance.property(RULES).list());
    let claim = |[kind, to, level]: [&str; 3]| {
        Claim::new(format!("an access rule ({level}) for the {kind} {to}"))
    };
    Ok(held.iter().filter(|rule| !is_among(rule, given)).map(terms).map(claim).collect())
}
