//! What the service says of itself: its build, its workers, and the language that it speaks.

use settle_schema::{Timestamp, WorkerId};
use settle_template::Version;

use crate::text::{MAX_NAME, abridge};
use crate::{BoxResult, Engine, Error, Result, Retry};

/// What was built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuildInfo {
    /// The release of this process.
    pub version: &'static str,
}

/// What this process was built from.
pub fn build_info() -> BuildInfo {
    BuildInfo { version: env!("CARGO_PKG_VERSION") }
}

/// A worker that is alive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Service {
    /// Its id, which is new at each start.
    pub id: WorkerId,
    /// Where it takes calls, if it does.
    pub address: Option<String>,
    /// When it started, by its own clock.
    pub started_at: Timestamp,
    /// When its lease was seen to hold, which is the time of the read.
    pub seen_at: Timestamp,
}

impl Engine {
    /// The workers whose lease has not run out, oldest first.
    pub fn services(&self) -> BoxResult<'_, Vec<Service>> {
        Box::pin(async move {
            let seen_at = Retry::Brief.run(|| self.store().now()).await?;
            let peers = Retry::Brief.run(|| self.store().peers()).await?;
            let services = peers.into_iter().map(|peer| {
                // A UUIDv7 begins with 48 bits of milliseconds.
                let started_at = Timestamp((peer.id.0.as_u64_pair().0 >> 16).cast_signed());
                Service { id: peer.id, address: peer.address, started_at, seen_at }
            });
            Ok(services.collect())
        })
    }
}

/// The versions of the template language, oldest first.
pub fn template_versions() -> &'static [Version] {
    &Version::ALL
}

/// A function of the template language.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionInfo {
    /// Its name.
    pub name: &'static str,
    /// How it is called.
    pub description: String,
}

/// The functions of a version, which is a date or a name, with or without its section and a dot
/// before it. Those for conditions alone come only if asked for.
pub fn template_functions(version: &str, conditions: bool) -> Result<Vec<FunctionInfo>> {
    let found = match version.split_once('.') {
        Some((section, name)) => Version::find(name).filter(|found| found.section() == section),
        None => Version::find(version),
    };
    let found = found.ok_or_else(|| {
        Error::NotFound(format!("Template with version {} not found", abridge(version, MAX_NAME)))
    })?;
    let describe = |(name, usage)| FunctionInfo { name, description: format!("Takes {usage}.") };
    Ok(found.functions(conditions).map(describe).collect())
}
