//! What Heat's configuration says of its database and of its site.

mod ini;

use std::path::{Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use settle_converge::HeatSettings;

use crate::{error::Error, site};
use ini::Options;

/// What Heat uses if its configuration has no key.
const DEFAULT_KEY: &str = "notgood but just long enough i t";

pub(crate) struct Config {
    /// The URL of its database, in the form of `--database`.
    pub(crate) database: String,
    pub(crate) key: String,
    /// The name of the user to whom its trusts are.
    pub(crate) trustee: Option<String>,
    /// The name or the id of the domain for its guests' users.
    pub(crate) stack_user_domain: Option<String>,
    pub(crate) settings: HeatSettings,
}

impl Config {
    /// `warn` is told of the entries of its global environment that cannot be used.
    pub(crate) fn read(paths: &[PathBuf], warn: &dyn Fn(&str)) -> Result<Self, Error> {
        let options = Options::read(paths)?;
        let own = |name| options.get("DEFAULT", name);
        let database =
            [("database", "connection"), ("DEFAULT", "sql_connection"), ("sql", "connection")];
        let database =
            database.into_iter().find_map(|(section, name)| options.get(section, name).transpose());
        let database = database.transpose()?.ok_or_else(|| {
            Error::Input("Heat's configuration has no `connection` under [database]; name all its files and folders".into())
        })?;
        let site = match own("environment_dir")? {
            Some(folder) => site::read(Path::new(&folder), warn)?,
            None if Path::new(site::HEATS).is_dir() => site::read(Path::new(site::HEATS), warn)?,
            None => Default::default(),
        };
        let is_true = |text: String| ["true", "1", "on", "yes"].contains(&&*text.to_lowercase());
        Ok(Self {
            database: database_url(&database)
                .map_err(|why| Error::Input(format!("Heat's database address: {why}")))?,
            key: own("auth_encryption_key")?.unwrap_or_else(|| DEFAULT_KEY.to_owned()),
            trustee: options.get("trustee", "username")?,
            stack_user_domain: own("stack_user_domain_name")?.or(own("stack_user_domain_id")?),
            settings: HeatSettings {
                site,
                waitcondition_url: own("heat_waitcondition_server_url")?,
                redelegates: own("allow_trusts_redelegation")?.is_some_and(is_true),
            },
        })
    }
}

/// From SQLAlchemy's form, in which a password may hold any character but `@`. No error quotes it.
fn database_url(given: &str) -> Result<String, String> {
    let (scheme, rest) = given.split_once("://").ok_or("it is no URL")?;
    let scheme = scheme.split('+').next().unwrap_or_default();
    if scheme == "sqlite" {
        return Ok(format!("sqlite://{}", rest.strip_prefix('/').unwrap_or(rest)));
    }
    let (login, place) =
        rest.rsplit_once('@').map_or((None, rest), |(login, place)| (Some(login), place));
    let escape = |part| {
        utf8_percent_encode(&percent_decode_str(part).decode_utf8_lossy(), NON_ALPHANUMERIC)
            .to_string()
    };
    let login = login.map(|it| Vec::from_iter(it.splitn(2, ':').map(escape)).join(":") + "@");
    let (place, query) = place.split_once('?').unwrap_or((place, ""));
    let mut kept = Vec::new();
    for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
        kept.push(match name {
            "ssl_ca" => format!("ssl-ca={value}"),
            "unix_socket" => format!("socket={value}"),
            "sslmode" | "sslrootcert" => format!("{name}={value}"),
            _ if name.starts_with("ssl") && !name.starts_with("ssl_verify") => {
                return Err(format!(
                    "the option {name} is not supported; give another address in a further file"
                ));
            }
            _ => continue,
        });
    }
    let query = if kept.is_empty() { String::new() } else { format!("?{}", kept.join("&")) };
    Ok(format!("{scheme}://{}{place}{query}", login.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sqlalchemys_addresses_become_ours() {
        for (given, ours) in [
            (
                "mysql+pymysql://heat:a/b#c%40:d@db:3306/heat?charset=utf8",
                "mysql://heat:a%2Fb%23c%40%3Ad@db:3306/heat",
            ),
            (
                "mysql://h@db/heat?ssl_ca=/ca.pem&read_default_group=x",
                "mysql://h@db/heat?ssl-ca=/ca.pem",
            ),
            (
                "postgresql+psycopg2://db/heat?sslmode=require",
                "postgresql://db/heat?sslmode=require",
            ),
            ("sqlite:////var/lib/heat.db", "sqlite:///var/lib/heat.db"),
        ] {
            assert_eq!(database_url(given).unwrap(), ours);
        }
        assert!(
            database_url("mysql://h:secret@db/heat?ssl_cert=a").unwrap_err().contains("ssl_cert")
        );
    }
}
