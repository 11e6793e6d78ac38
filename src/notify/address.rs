//! A broker's address, in the form of oslo.messaging's `transport_url`.

use percent_encoding::percent_decode_str;
use url::Url;

/// Where notifications go.
#[derive(Clone)]
pub(crate) struct Broker {
    /// Tried in this order.
    pub(super) hosts: Vec<Host>,
    pub(super) virtual_host: String,
    pub(super) exchange: String,
    pub(super) topic: String,
    pub(super) has_tls: bool,
    /// For an exchange or a queue that is not there yet.
    pub(super) is_durable: bool,
}

#[derive(Clone)]
pub(super) struct Host {
    pub(super) name: String,
    pub(super) port: u16,
    pub(super) user: String,
    pub(super) password: String,
}

impl Broker {
    /// No error quotes the URL, which holds a password.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        const FORM: &str = "write it as in rabbit://USER:PASSWORD@HOST:5672/VIRTUAL_HOST";
        let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let rest = text.strip_prefix("rabbit://").ok_or(FORM)?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, virtual_host) = rest.split_once('/').unwrap_or((rest, ""));
        let mut broker = Self {
            hosts: Vec::new(),
            virtual_host: if virtual_host.is_empty() { "/".into() } else { decoded(virtual_host) },
            exchange: "heat".into(),
            topic: "notifications".into(),
            has_tls: false,
            is_durable: false,
        };
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            // To take `ssl=yes` for no would send the password in the clear.
            let is_on = || match &*value.to_lowercase() {
                "1" | "true" => Ok(true),
                "0" | "false" => Ok(false),
                _ => Err("ssl and durable are true or false"),
            };
            match &*name {
                "exchange" => broker.exchange = value.into_owned(),
                "topic" => broker.topic = value.into_owned(),
                "ssl" => broker.has_tls = is_on()?,
                "durable" => broker.is_durable = is_on()?,
                _ => return Err("its options are exchange, topic, ssl and durable".into()),
            }
        }
        if [&broker.virtual_host, &broker.exchange, &broker.topic]
            .iter()
            .any(|name| name.len() > 200)
        {
            return Err("a name in it has at most 200 bytes".into());
        }
        for host in hosts.split(',') {
            let url = Url::parse(&format!("rabbit://{host}")).map_err(|_| FORM)?;
            broker.hosts.push(Host {
                name: url.host_str().ok_or(FORM)?.to_owned(),
                port: url.port().unwrap_or(if broker.has_tls { 5671 } else { 5672 }),
                user: decoded(url.username()),
                password: decoded(url.password().ok_or(FORM)?),
            });
        }
        Ok(broker)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_host_has_its_own_login_and_an_error_quotes_none() {
        let broker =
            Broker::parse("rabbit://a:p%40@one,b:q@two:99/heat?ssl=1&topic=billing").unwrap();
        let hosts = broker.hosts.iter().map(|it| (&*it.user, &*it.password, &*it.name, it.port));
        assert_eq!(Vec::from_iter(hosts), [("a", "p@", "one", 5671), ("b", "q", "two", 99)]);
        assert_eq!((&*broker.virtual_host, &*broker.topic), ("heat", "billing"));
        for text in ["amqp://a:hunter2@one", "rabbit://a:hunter2@", "rabbit://a:b@one?hunter2=1"] {
            assert!(Broker::parse(text).is_err_and(|why| !why.contains("hunter2")));
        }
    }
}
