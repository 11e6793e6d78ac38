//! The settings that the processes of a deployment share.

use std::{collections::BTreeMap, time::Duration};

use diesel::{ExpressionMethods, QueryDsl};
use futures::future::BoxFuture;
use uuid::Uuid;

use super::Store;
use crate::{
    Timestamp,
    db::retry,
    error::{Error, Result},
    sql::{
        Select,
        sets::{self, Mode, Row},
        tables::settings,
    },
};

const PUBLIC_URL: &str = "public_url";
const LISTEN_URL: &str = "listen_url";
const LIMITS: &str = "limits";
const SENDER: &str = "notification_sender";

/// The limits that an operator has set, by name. `None` is no limit.
pub type SetLimits = BTreeMap<String, Option<u64>>;

/// Something that is on or off for the whole deployment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Switch {
    /// Each change in a stack's state leaves a notification to be sent.
    Notifications,
    /// Some stacks have come from Heat, whose ids say nothing of their age.
    HasImports,
}

impl Store {
    /// Whether [`Switch::Notifications`] is on, and whether [`Switch::HasImports`] is.
    pub fn switches(&self) -> BoxFuture<'_, Result<[bool; 2]>> {
        let names =
            [Switch::Notifications, Switch::HasImports].map(|it| <&str>::from(it).to_owned());
        Box::pin(
            async move { Ok(self.get(names).await?.map(|it| it.is_some_and(|it| it == b"on"))) },
        )
    }

    /// Turns something on or off.
    pub async fn switch(&self, switch: Switch, is_on: bool) -> Result<()> {
        self.set(switch.into(), if is_on { "on" } else { "off" }).await
    }

    /// Makes `sender` the one who sends notifications for this long, unless another is. Two that ask at
    /// the same instant may both be told so.
    pub fn become_sender(&self, sender: Uuid, term: Duration) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async move {
            let ([held, _], now) =
                (self.get([SENDER; 2].map(str::to_owned)).await?, self.now().await?);
            let held = held.and_then(|it| serde_json::from_slice::<(Uuid, Timestamp)>(&it).ok());
            if held.is_some_and(|(other, until)| other != sender && now < until) {
                return Ok(false);
            }
            self.set(SENDER, &serde_json::json!([sender, now + term]).to_string()).await?;
            Ok(true)
        })
    }
    /// The address at which guests reach the API: the latest that an operator gave, or else the
    /// latest at which it was served.
    pub fn public_url(&self) -> BoxFuture<'_, Result<Option<String>>> {
        Box::pin(async move {
            let [given, served] = self.get([PUBLIC_URL, LISTEN_URL].map(str::to_owned)).await?;
            Ok(given.or(served).map(|url| String::from_utf8_lossy(&url).into_owned()))
        })
    }

    /// Records the address that an operator gives for guests.
    pub async fn set_public_url(&self, url: &str) -> Result<()> {
        self.set(PUBLIC_URL, url).await
    }

    /// Records an address at which the API is served.
    pub async fn set_listen_url(&self, url: &str) -> Result<()> {
        self.set(LISTEN_URL, url).await
    }

    /// The limits that are set for this project, and those for every project.
    pub fn limits<'a>(&'a self, project: &'a str) -> BoxFuture<'a, Result<[SetLimits; 2]>> {
        if_simulated!(self.limits(project));
        Box::pin(async move {
            let read = |json: Option<Vec<u8>>| {
                serde_json::from_slice(json.as_deref().unwrap_or(b"{}"))
                    .map_err(|_| Error::Corrupt("the stored limits are unreadable".into()))
            };
            let [own, all] = self.get([Some(project), None].map(|it| self.limits_of(it))).await?;
            Ok([read(own)?, read(all)?])
        })
    }

    /// Replaces the limits of a project, or those for every project.
    pub async fn set_limits(&self, project: Option<&str>, limits: &SetLimits) -> Result<()> {
        self.set(&self.limits_of(project), &serde_json::json!(limits).to_string()).await
    }

    /// A setting's name has at most 64 ASCII characters, and a project's id may have others.
    fn limits_of(&self, project: Option<&str>) -> String {
        let digest = |id: &str| hex::encode(&self.keyring.digest(id.as_bytes()).0[..24]);
        project.map_or(LIMITS.to_owned(), |id| format!("{LIMITS}:{}", digest(id)))
    }

    async fn get(&self, names: [String; 2]) -> Result<[Option<Vec<u8>>; 2]> {
        let [one, other] = names.clone().map(|name| settings::name.eq(name));
        let named = settings::table.filter(one).or_filter(other);
        let query = Select::new(named.select((settings::name, settings::value)));
        let mut rows = BTreeMap::from_iter(self.readers.rows::<_, (String, Vec<u8>)>(query).await?);
        Ok(names.map(|name| rows.remove(&name)))
    }

    async fn set(&self, name: &str, value: &str) -> Result<()> {
        retry(|| async {
            let row = Row::default()
                .fixed(settings::name, name.to_owned())
                .set(settings::value, value.as_bytes().to_vec());
            let write = sets::write("settings", Mode::Upsert, vec![row]);
            self.writers.session().await?.execute(vec![write]).await.map(drop)
        })
        .await
    }
}
