//! `Debug` for the messages that may hold secrets, so that logging a request reveals none.

use std::fmt;

use crate::v1::{
    ApplicationCredentialLogin, Credentials, Definition, Document, PasswordLogin, SoftwareConfig,
    SoftwareDeployment,
};

macro_rules! debug_only {
    ($message:ident: $($field:ident),+) => {
        impl fmt::Debug for $message {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($message))
                    $(.field(stringify!($field), &self.$field))+
                    .finish_non_exhaustive()
            }
        }
    };
}

debug_only!(ApplicationCredentialLogin: id, name, user);
debug_only!(Credentials: auth_url, project, region);
debug_only!(Definition: template, environments);
debug_only!(Document: name);
debug_only!(PasswordLogin: user);
debug_only!(SoftwareConfig: id, name);
debug_only!(SoftwareDeployment: id, server_id);

#[cfg(test)]
mod tests {
    use crate::v1::{CreateStackRequest, credentials::Login};

    use super::*;

    #[test]
    fn a_request_shows_no_secret() {
        let secret = || "hunter2".to_owned();
        let document = Document { name: "web.yaml".into(), text: secret() };
        let request = CreateStackRequest {
            definition: Some(Definition {
                template: Some(document.clone()),
                environments: vec![document],
                files: [("key".into(), secret())].into(),
                parameters: [("password".into(), secret())].into(),
                template_url: secret(),
            }),
            credentials: Some(Credentials {
                login: Some(Login::Token(secret())),
                ..Default::default()
            }),
            ..Default::default()
        };
        let password = PasswordLogin { password: secret(), ..Default::default() };
        let application = ApplicationCredentialLogin { secret: secret(), ..Default::default() };

        let shown = format!("{request:?} {password:?} {application:?}");
        assert!(shown.contains("web.yaml") && !shown.contains("hunter2"), "{shown}");
    }
}
