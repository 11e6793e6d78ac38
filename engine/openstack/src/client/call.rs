//! One call to a service. Paths are given as segments and queries as pairs, never as text to
//! join, so that no name or id can change a URL's shape.

use std::sync::Arc;

use futures::future::BoxFuture;
use reqwest::header::{HeaderMap, HeaderName};
use reqwest::{Method, StatusCode};
use serde_json::json;
use settle_resources::gate::{self, Access};
use settle_resources::{Failure, Fields, Result, queue};
use settle_template::{Map, Value, python};

use super::lookup::id_of;
use super::reply::Reply;
use super::service::{Envelope, extended};
use super::session::Session;
use super::transport::exchange;
use super::version::{Feature, choose};
use super::{Cloud, Ids, KEYSTONE, Service};

/// How many pages of one list are read.
const MAX_PAGES: usize = 100;

/// How often a call is repeated after the pause that a 429 names.
const MAX_PAUSES: usize = 3;

#[must_use]
pub(crate) struct Call<'a> {
    cloud: &'a Cloud,
    method: Method,
    service: &'static Service,
    path: Vec<String>,
    query: Vec<(&'static str, String)>,
    /// A last segment that may be any text.
    object_name: Option<String>,
    headers: Vec<(String, String)>,
    body: Option<Vec<u8>>,
    has_effects: bool,
    /// The field that holds an object's id.
    id: &'static str,
    secrets: Vec<String>,
    features: Vec<Feature>,
    region: Option<String>,
}

impl<'a> Call<'a> {
    pub(crate) fn new(
        cloud: &'a Cloud,
        method: Method,
        service: &'static Service,
        path: &[&str],
    ) -> Self {
        let path = path.iter().map(|&segment| segment.to_owned()).collect();
        let (query, object_name, headers, body, secrets, features, region) = Default::default();
        let (id, has_effects) = (service.id, !method.is_safe());
        Self {
            has_effects,
            cloud,
            method,
            service,
            path,
            query,
            object_name,
            headers,
            body,
            id,
            secrets,
            features,
            region,
        }
    }

    /// Speaks the latest microversion that has this feature and the call's others, in place of the
    /// service's usual one. If the cloud has none, the call fails unsent and names the feature.
    pub(crate) fn needs(mut self, feature: Feature) -> Self {
        self.features.push(feature);
        self
    }

    /// Goes to this region's endpoint, if one is given.
    pub(crate) fn region(self, region: Option<&str>) -> Self {
        Self { region: region.map(str::to_owned), ..self }
    }

    pub(crate) fn query(mut self, key: &'static str, value: &str) -> Self {
        self.query.push((key, value.to_owned()));
        self
    }

    /// Ends the path with the name of one of Swift's objects, which may hold slashes.
    pub(crate) fn object_name(self, name: &str) -> Self {
        Self { object_name: Some(name.to_owned()), ..self }
    }

    /// It changes something, although it is a GET.
    pub(crate) fn with_effects(self) -> Self {
        Self { has_effects: true, ..self }
    }

    pub(crate) fn identified_by(self, id: &'static str) -> Self {
        Self { id, ..self }
    }

    /// Sets a header, in place of any of that name.
    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub(crate) fn body(self, body: Value) -> Self {
        self.header("Content-Type", "application/json").text(&body.to_string())
    }

    pub(crate) fn text(self, body: &str) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    /// A body with these fields, under `key` if the service wants them there.
    pub(crate) fn wrapping(self, key: &str, fields: Value) -> Self {
        let body =
            if self.service.envelope == Envelope::Always { json!({key: fields}) } else { fields };
        self.body(body)
    }

    /// Text of the body to mask, should the service quote it in an error.
    pub(crate) fn secrets(mut self, secrets: impl IntoIterator<Item = String>) -> Self {
        self.secrets.extend(secrets);
        self
    }

    /// Makes the call, and ignores the reply's body.
    pub(crate) async fn send(self) -> Result<()> {
        self.perform(false).await.map(drop)
    }

    /// Makes the call, and answers whether its object was there.
    pub(crate) async fn send_if_present(self) -> Result<bool> {
        Ok(self.perform(true).await?.status.is_success())
    }

    /// The reply as it came, unless there is no such object.
    pub(crate) async fn reply_if_present(self) -> Result<Option<Reply>> {
        Ok(Some(self.perform(true).await?).filter(|reply| reply.status.is_success()))
    }

    /// The reply's whole body.
    pub(crate) async fn json(self) -> Result<Value> {
        self.perform(false).await?.json()
    }

    /// The reply's whole body, unless there is no such object.
    pub(crate) async fn json_if_present(self) -> Result<Option<Value>> {
        let reply = self.perform(true).await?;
        reply.status.is_success().then(|| reply.json()).transpose()
    }

    /// The object under `key` in the reply.
    pub(crate) async fn object(self, key: &str) -> Result<Item> {
        self.item_of(&self.perform(false).await?, key)
    }

    /// The object under `key` in the reply, unless there is no such object.
    pub(crate) async fn object_if_present(self, key: &str) -> Result<Option<Item>> {
        let reply = self.perform(true).await?;
        reply.status.is_success().then(|| self.item_of(&reply, key)).transpose()
    }

    fn item_of(&self, reply: &Reply, key: &str) -> Result<Item> {
        let mut body: Map = reply.json()?;
        let fields = if self.service.envelope != Envelope::Never {
            body.remove(key).unwrap_or_default()
        } else {
            body.into()
        };
        let id = fields.field(self.id).known().map(python::to_text);
        Ok(Item { id: id.ok_or_else(|| reply.unreadable())?, fields })
    }

    /// The items under `key`, from every page, each with its id under `id`. A link to the next page is taken only as a sign
    /// that there is one: behind a proxy it often names the wrong host.
    pub(crate) async fn list(mut self, key: &str) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        for _ in 0..MAX_PAGES {
            let reply = self.perform(false).await?;
            let mut body: Value = reply.json()?;
            let page = if body.is_array() { Some(&mut body) } else { body.get_mut(key) };
            let Some(Value::Array(mut page)) = page.map(Value::take) else {
                return Err(reply.unreadable());
            };
            for item in page.iter_mut().filter(|item| self.id != "id" && item.is_object()) {
                item["id"] = item[self.id].clone();
            }
            let more = body["next"].is_string()
                || body["links"]["next"].is_string()
                || [body.field(&format!("{key}_links")), body.field("links")]
                    .iter()
                    .any(|links| links.list().iter().any(|it| it["rel"] == "next"));
            let last = page.last().and_then(id_of).filter(|_| more);
            // Zaqar on Redis starts over after a marker that is its first item.
            if page.len() == 1 && items == page {
                return Ok(items);
            }
            items.extend(page);
            let Some(last) = last else { return Ok(items) };
            let next = match self.service.ids {
                Ids::Plain => ("marker", last),
                Ids::Urls => ("offset", items.len().to_string()),
            };
            self.query.retain(|(key, _)| *key != next.0);
            self.query.push(next);
        }
        let message = format!("{}'s list of {key} has over {MAX_PAGES} pages", self.service.title);
        Err(Failure::new("InvalidResponse", message))
    }

    /// Boxed, like the other calls that most steps make. The compiler would otherwise prove each of
    /// their callers `Send` from the bottom up, which takes it minutes.
    fn perform<'f>(&'f self, may_be_absent: bool) -> BoxFuture<'f, Result<Reply>> {
        Box::pin(async move {
            let dots =
                self.object_name.as_ref().filter(|name| matches!(name.as_str(), "" | "." | ".."));
            if let Some(segment) =
                self.path.iter().find(|segment| !is_one_segment(segment)).or(dots)
            {
                return Err(Failure::new("ValueError", format!("{segment:?} is not a valid id")));
            }
            // The semaphore is never closed, so this holds a permit.
            let _slot =
                queue::wait(self.cloud.shared.slots[self.service.catalog_type].acquire()).await;
            let mut session = self.cloud.session(None).await?;
            let mut reply = self.attempt(&session).await?;
            if reply.status == StatusCode::UNAUTHORIZED {
                session = self.cloud.session(Some(&session)).await?;
                reply = self.attempt(&session).await?;
            }
            // The slot stays taken meanwhile, so that the other calls slow down too.
            for _ in 0..MAX_PAUSES {
                let Some(pause) = reply.short_pause() else { break };
                tokio::time::sleep(pause).await;
                reply = self.attempt(&session).await?;
            }
            if reply.status.is_success() || (may_be_absent && reply.is_absent()) {
                return Ok(reply);
            }
            let secrets =
                self.secrets.iter().map(String::as_str).chain(session.token.to_str().ok());
            Err(reply.refusal(&self.method, secrets))
        })
    }

    async fn attempt(&self, session: &Arc<Session>) -> Result<Reply> {
        let (service, region) = (self.service, self.region.as_deref());
        let transport = &self.cloud.shared.transport;
        let root = match service == KEYSTONE {
            true => self.cloud.shared.keystone_root(),
            false => session.root(service, region)?,
        };
        let url = extended(root, self.path.iter().chain(&self.object_name));
        let request = transport.request(self.method.clone(), url)?;
        let mut request = request.query(&self.query).header("X-Auth-Token", &session.token);
        let (features, offer) = match self.features.is_empty() {
            true => (service.microversion.as_slice(), None),
            false => (&self.features[..], session.offer(service, region, transport).await?),
        };
        if let Some(version) = choose(service.title, features, &offer)? {
            let name = service.microversion_name;
            request = match service.microversion_header {
                Some(header) => request.header(header, version.to_string()),
                None => request.header("OpenStack-API-Version", format!("{name} {version}")),
            };
        }
        if let Some((name, value)) = service.header {
            request = request.header(name, value);
        }
        let header = |(name, value): &(String, String)| {
            let header = name.parse::<HeaderName>().ok().zip(value.as_bytes().try_into().ok());
            header.ok_or_else(|| Failure::invalid(format!("{name:?} cannot be sent as a header")))
        };
        request = request.headers(self.headers.iter().map(header).collect::<Result<HeaderMap>>()?);
        if let Some(body) = &self.body {
            request = request.body(body.clone());
        }
        gate::pass(if self.has_effects { Access::Write } else { Access::Read }).await?;
        let reply = exchange(self.service.title, request).await?;
        tracing::debug!(
            service = self.service.title,
            method = %self.method,
            path = ?self.path,
            status = reply.status.as_u16(),
            "called the cloud",
        );
        Ok(reply)
    }
}

/// An object of the cloud's, as its service shows it.
pub(crate) struct Item {
    pub(crate) id: String,
    /// Always a map.
    pub(crate) fields: Value,
}

/// Escaping is not enough: servers decode `%2F` before they route, and URLs resolve `..`.
fn is_one_segment(text: &str) -> bool {
    !matches!(text, "" | "." | "..")
        && !text.contains(|c: char| matches!(c, '/' | '\\') || c.is_control())
}
