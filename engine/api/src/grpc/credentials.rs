//! Cloud credentials, to and from their message.

use settle_openstack::{Credentials, Domain, Interface, Login, Override, Principal};
use settle_proto::v1::{
    self, credentials::Login as WireLogin, endpoint_override::Target, keystone_reference,
};

use super::decode::{non_empty, present};
use crate::request::Error;

/// The message in which a client sends these credentials.
pub fn encode_credentials(credentials: Credentials) -> v1::Credentials {
    let login = match credentials.method {
        Login::Password { user, password } => WireLogin::Password(v1::PasswordLogin {
            user: Some(encode_principal(user)),
            password: password.expose().to_owned(),
        }),
        Login::ApplicationCredential { credential, user, secret } => {
            let (id, name) = match user {
                Some(_) => (String::new(), credential),
                None => (credential, String::new()),
            };
            let (user, secret) = (user.map(encode_principal), secret.expose().to_owned());
            WireLogin::ApplicationCredential(v1::ApplicationCredentialLogin {
                id,
                name,
                user,
                secret,
            })
        }
        Login::Token { token } => WireLogin::Token(token.expose().to_owned()),
    };
    v1::Credentials {
        auth_url: credentials.auth_url,
        login: Some(login),
        project: credentials.project.map(encode_principal),
        region: credentials.region.unwrap_or_default(),
        interface: credentials.interface.as_str().to_owned(),
        ca_pem: credentials.ca_pem.unwrap_or_default(),
        insecure: credentials.insecure,
        trust_id: credentials.trust_id.unwrap_or_default(),
        client_pem: credentials.client_pem.map(|pem| pem.expose().to_owned()).unwrap_or_default(),
        overrides: credentials.overrides.into_iter().map(encode_override).collect(),
    }
}

fn encode_override((service, given): (String, Override)) -> (String, v1::EndpointOverride) {
    let target = match given {
        Override::Url(url) => Target::Url(url),
        Override::Interface(interface) => Target::Interface(interface.as_str().to_owned()),
        Override::Refused(reason) => Target::Refusal(reason),
    };
    (service, v1::EndpointOverride { target: Some(target) })
}

fn encode_principal(principal: Principal) -> v1::KeystoneReference {
    match principal {
        Principal::Id { id } => v1::KeystoneReference { id, ..Default::default() },
        Principal::Name { name, domain } => {
            let domain = match domain {
                Domain::Id(id) => keystone_reference::Domain::DomainId(id),
                Domain::Name(name) => keystone_reference::Domain::DomainName(name),
            };
            v1::KeystoneReference { id: String::new(), name, domain: Some(domain) }
        }
    }
}

pub(super) fn decode(message: v1::Credentials) -> Result<Credentials, Error> {
    let interface = decode_interface(&message.interface)?;
    Ok(Credentials {
        auth_url: present(non_empty(message.auth_url), "credentials.auth_url")?,
        method: decode_login(present(message.login, "credentials.login")?)?,
        project: message.project.map(decode_principal).transpose()?,
        region: non_empty(message.region),
        interface,
        ca_pem: non_empty(message.ca_pem),
        insecure: message.insecure,
        trust_id: non_empty(message.trust_id),
        client_pem: non_empty(message.client_pem).map(Into::into),
        overrides: message.overrides.into_iter().map(decode_override).collect::<Result<_, _>>()?,
    })
}

fn decode_interface(word: &str) -> Result<Interface, Error> {
    let named = if word.is_empty() { Some(Interface::Public) } else { Interface::named(word) };
    named.ok_or_else(|| invalid("interface must be public, internal or admin"))
}

fn decode_override(
    (service, given): (String, v1::EndpointOverride),
) -> Result<(String, Override), Error> {
    Ok(match present(given.target, "credentials.overrides.target")? {
        Target::Url(url) => (service, Override::Url(url)),
        Target::Refusal(reason) => (service, Override::Refused(reason)),
        Target::Interface(word) => (service, Override::Interface(decode_interface(&word)?)),
    })
}

fn decode_login(login: WireLogin) -> Result<Login, Error> {
    Ok(match login {
        WireLogin::Password(login) => Login::Password {
            user: decode_principal(present(login.user, "credentials.password.user")?)?,
            password: login.password.into(),
        },
        WireLogin::ApplicationCredential(login) => {
            let (credential, user) = match (non_empty(login.id), non_empty(login.name), login.user)
            {
                (Some(id), None, None) => (id, None),
                (None, Some(name), Some(user)) => (name, Some(decode_principal(user)?)),
                _ => {
                    return Err(invalid(
                        "an application credential has an id, or a name and a user",
                    ));
                }
            };
            Login::ApplicationCredential { credential, user, secret: login.secret.into() }
        }
        WireLogin::Token(token) => Login::Token { token: token.into() },
    })
}

fn decode_principal(reference: v1::KeystoneReference) -> Result<Principal, Error> {
    let domain = reference.domain.map(|domain| match domain {
        keystone_reference::Domain::DomainId(id) => Domain::Id(id),
        keystone_reference::Domain::DomainName(name) => Domain::Name(name),
    });
    match (non_empty(reference.id), non_empty(reference.name), domain) {
        (Some(id), None, None) => Ok(Principal::Id { id }),
        (None, Some(name), Some(domain)) => Ok(Principal::Name { name, domain }),
        _ => Err(invalid("a user or a project has an id, or a name and a domain")),
    }
}

fn invalid(rule: &str) -> Error {
    Error::malformed(format!("credentials: {rule}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_login_survives_the_wire() {
        let named = |domain| Principal::Name { name: "name".into(), domain };
        let application = |user| Login::ApplicationCredential {
            credential: "credential".into(),
            user,
            secret: "secret".into(),
        };
        for method in [
            Login::Password { user: named(Domain::Name("d".into())), password: "password".into() },
            application(None),
            application(Some(Principal::Id { id: "id".into() })),
            Login::Token { token: "token".into() },
        ] {
            let credentials = Credentials {
                auth_url: "https://keystone.example/v3".into(),
                method,
                project: Some(named(Domain::Id("default".into()))),
                region: Some("RegionTwo".into()),
                interface: Interface::Internal,
                ca_pem: Some("pem".into()),
                insecure: true,
                trust_id: Some("trust".into()),
                client_pem: Some("key".into()),
                overrides: [
                    ("compute".into(), Override::Url("https://nova.example".into())),
                    ("dns".into(), Override::Refused("it is elsewhere".into())),
                    ("network".into(), Override::Interface(Interface::Admin)),
                ]
                .into(),
            };
            assert_eq!(decode(encode_credentials(credentials.clone())).unwrap(), credentials);
        }
    }
}
