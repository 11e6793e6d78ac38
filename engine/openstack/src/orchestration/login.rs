//! The login that a remote stack is reached with: the tree's, or one that Barbican keeps.

use std::sync::Arc;

use settle_resources::{Context, Failure, Fields, Result};
use settle_template::{Map, Value, python};

use crate::client::lookup::not_found;
use crate::client::{BARBICAN, Cloud, Collection};
use crate::credentials::{Credentials, CredentialsError};

pub(super) const SECRET: &str = "credential_secret_id";

/// What may be under `auth`. Other settings of a login would name files of the server's.
const KEYS: [&str; 18] = [
    "application_credential_id",
    "application_credential_name",
    "application_credential_secret",
    "auth_url",
    "default_domain_id",
    "default_domain_name",
    "password",
    "project_domain_id",
    "project_domain_name",
    "project_id",
    "project_name",
    "tenant_id",
    "tenant_name",
    "trust_id",
    "user_domain_id",
    "user_domain_name",
    "user_id",
    "username",
];

/// The id of the secret that these properties log in with, if any.
pub(super) fn secret(properties: &Map) -> Option<&str> {
    properties.field("context").field(SECRET).text()
}

pub(super) async fn of(cx: &dyn Context, properties: &Map) -> Result<Arc<Cloud>> {
    let (own, context) = (Cloud::of_tree(cx).await?, properties.field("context"));
    let Some(id) = secret(properties) else { return Ok(own) };
    let read = async {
        let call = own.get(BARBICAN, &Collection::SECRETS.at(&[id, "payload"]));
        let reply = call.header("Accept", "*/*").reply_if_present().await?;
        let credentials = parse(&reply.ok_or_else(|| not_found("secret", id))?.body)?;
        let ca_pem = context.field("ca_cert").text().map(str::to_owned);
        Ok(Credentials { ca_pem, insecure: context.field("insecure").is_set(), ..credentials })
    };
    own.elsewhere(context.value().to_string(), Box::pin(read)).await
}

/// No message quotes a value, since any may be the password.
fn parse(payload: &[u8]) -> Result<Credentials> {
    let refuse =
        |why: &str| Failure::new("AuthorizationFailure", format!("The secret of {SECRET} {why}"));
    let given: Value = serde_json::from_slice(payload).unwrap_or_default();
    let (kind, auth) = (given.field("auth_type").text(), given.field("auth"));
    let kind = kind
        .filter(|_| auth.is_set())
        .ok_or_else(|| refuse("must be JSON, with auth_type and auth"))?;
    if let Some((key, _)) = auth.entries().find(|(key, _)| !KEYS.contains(&key.as_str())) {
        return Err(refuse(&format!("has auth.{key}, which is not supported")));
    }
    let variable = |name: &str| match name.strip_prefix("OS_")?.to_lowercase().as_str() {
        "auth_type" => Some(kind.to_owned()),
        key => auth.field(key).known().map(python::to_text),
    };
    match Credentials::discover(&variable, None) {
        Ok(Some(credentials)) => Ok(credentials),
        Err(CredentialsError::Setting { setting, .. }) => {
            let key = setting.replace("OS_", "").to_lowercase();
            Err(refuse(&format!("lacks {key}, or has a wrong one")))
        }
        _ => Err(refuse("holds no login")),
    }
}
