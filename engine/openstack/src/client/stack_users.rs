//! Users that are made for guests, in a domain that the operator has set aside for them.
//!
//! Each is alone in a project of its own, and so can reach nothing of its stack's. This process's own
//! login makes them. Both have the name that their resource has chosen, so every call can be repeated.

use std::sync::{Arc, OnceLock};

use reqwest::Method;
use serde_json::json;
use settle_resources::{Failure, Fields, GuestLogin, Result};
use settle_template::Value;

use super::{Call, Cloud, KEYSTONE};
use crate::credentials::{Credentials, Login, Principal};

/// Heat's name for the role, which policies give next to nothing.
const ROLE: &str = "heat_stack_user";

static DOMAIN: OnceLock<StackUsers> = OnceLock::new();

pub(crate) struct StackUsers {
    admin: Cloud,
    /// Its name or id.
    domain: String,
}

impl Cloud {
    /// Lets this process make users in this domain, with this login. Only the first call counts.
    pub fn allow_stack_users(domain: String, admin: Credentials) -> Result<()> {
        let admin = Self::new(admin)?;
        DOMAIN.get_or_init(|| StackUsers { admin, domain });
        Ok(())
    }

    /// The cloud as such a user sees it.
    pub(crate) async fn as_guest(&self, guest: &GuestLogin) -> Result<Arc<Self>> {
        let id = |id: &String| Principal::Id { id: id.clone() };
        let password = guest.password.as_str().into();
        let credentials = Credentials {
            method: Login::Password { user: id(&guest.user_id), password },
            project: Some(id(&guest.project_id)),
            trust_id: None,
            ..self.shared.credentials.clone()
        };
        self.elsewhere(guest.user_id.clone(), Box::pin(async { Ok(credentials) })).await
    }
}

impl StackUsers {
    pub(crate) fn get() -> Result<&'static Self> {
        DOMAIN.get().ok_or_else(|| {
            Failure::unsupported(
                "A guest that signals through Zaqar needs a Keystone user. Whoever runs Settle can \
                 allow that with --stack-user-domain",
            )
        })
    }

    /// Makes the user and its project, unless they exist.
    pub(crate) async fn make(&self, name: &str, password: &str) -> Result<GuestLogin> {
        let domain_id = self.admin.keystone_id("domain", &self.domain).await?;
        let role = self.admin.keystone_id("role", ROLE).await?;
        let project_id =
            self.ensure("project", json!({"name": name, "domain_id": domain_id})).await?;
        // Nobody is there to change the password.
        let options =
            json!({"ignore_password_expiry": true, "ignore_change_password_upon_first_use": true});
        let user =
            json!({"name": name, "domain_id": domain_id, "password": password, "options": options});
        let user_id = self.ensure("user", user).await?;
        let grant = ["projects", &project_id, "users", &user_id, "roles", &role];
        self.admin.put(KEYSTONE, &grant).send().await?;
        Ok(GuestLogin {
            auth_url: self.admin.shared.keystone.to_string(),
            username: name.to_owned(),
            password: password.to_owned(),
            user_id,
            project_id,
            domain_id,
        })
    }

    /// Deletes them, unless they are gone.
    pub(crate) async fn remove(&self, name: &str) -> Result<()> {
        let domain = self.admin.keystone_id("domain", &self.domain).await?;
        for many in ["users", "projects"] {
            if let Some(id) = self.find(many, name, &domain).await? {
                self.admin.delete(KEYSTONE, &[many, &id]).send_if_present().await?;
            }
        }
        Ok(())
    }

    async fn ensure(&self, what: &str, fields: Value) -> Result<String> {
        let (many, given) = (format!("{what}s"), |key| fields.field(key).str());
        if let Some(id) = self.find(&many, given("name"), given("domain_id")).await? {
            return Ok(id);
        }
        let secrets = fields.field("password").text().map(str::to_owned);
        let call = Call::new(&self.admin, Method::POST, KEYSTONE, &[&many]).secrets(secrets);
        Ok(call.wrapping(what, fields).object(what).await?.id)
    }

    async fn find(&self, many: &str, name: &str, domain: &str) -> Result<Option<String>> {
        let call = self.admin.get(KEYSTONE, &[many]).query("name", name).query("domain_id", domain);
        let listed = call.list(many).await?;
        let found = listed.iter().find(|it| it["name"] == name && it["domain_id"] == domain);
        Ok(found.map(|it| it.field("id").str().to_owned()))
    }
}
