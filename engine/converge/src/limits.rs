//! How much one project may have, and how fast it may ask.
//!
//! A count is taken before the change, without a lock. Requests that arrive together may therefore
//! pass a limit by their number. A limit refuses only what is new: nothing is removed to meet it.

use settle_schema::SetLimits;

use crate::memory::uncharged;
use crate::{BoxResult, Engine, Error, Result, Retry};

/// Something that is limited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Root stacks that are not deleted.
    Stacks,
    /// Resources of each root stack, with all that is nested in it.
    Resources,
    /// Snapshots of each stack.
    Snapshots,
    /// Software configs that belong to no stack.
    SoftwareConfigs,
    /// Software deployments that belong to no stack.
    SoftwareDeployments,
    /// Requests to each process, on average.
    RequestsPerSecond,
}

impl Limit {
    /// All of them.
    pub const ALL: [Self; 6] = [
        Self::Stacks,
        Self::Resources,
        Self::Snapshots,
        Self::SoftwareConfigs,
        Self::SoftwareDeployments,
        Self::RequestsPerSecond,
    ];

    /// Its name, for operators and in the database.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stacks => "stacks",
            Self::Resources => "resources",
            Self::Snapshots => "snapshots",
            Self::SoftwareConfigs => "software-configs",
            Self::SoftwareDeployments => "software-deployments",
            Self::RequestsPerSecond => "requests-per-second",
        }
    }

    /// Its value under these settings, of which the first that names it counts. `None` is no limit.
    pub fn under(self, settings: &[SetLimits]) -> Option<u64> {
        let built_in = match self {
            Self::Stacks | Self::SoftwareConfigs | Self::SoftwareDeployments => Some(20_000),
            // The process's own limit applies in any case.
            Self::Resources => None,
            Self::Snapshots => Some(256),
            Self::RequestsPerSecond => Some(2000),
        };
        settings.iter().find_map(|set| set.get(self.name()).copied()).unwrap_or(built_in)
    }

    pub(crate) fn reached(self, most: u64) -> Error {
        let whose = if self == Self::Snapshots { "stack" } else { "project" };
        Error::LimitReached(format!(
            "The {whose} has reached its limit of {most} for {}. Delete some, or ask an operator \
             to raise it.",
            self.name()
        ))
    }
}

impl Engine {
    /// A project's limit, as it was set a few seconds ago at most.
    pub fn limit<'a>(&'a self, project: &'a str, limit: Limit) -> BoxResult<'a, Option<u64>> {
        Box::pin(async move {
            let read = async { Retry::Brief.run(|| self.store().limits(project)).await };
            let set = self.projects().limits.try_get_with_by_ref(project, uncharged(read)).await?;
            Ok(limit.under(&set))
        })
    }

    /// Refuses one more of something, if the project has as many as it may.
    pub(crate) async fn require_room(
        &self,
        project: &str,
        limit: Limit,
        count: impl Future<Output = Result<u64>>,
    ) -> Result<()> {
        match self.limit(project, limit).await? {
            Some(most) if count.await? >= most => Err(limit.reached(most)),
            _ => Ok(()),
        }
    }

    /// Refuses a tree of this many resources, if the project may have none so large.
    pub(crate) async fn require_room_for_resources(&self, project: &str, count: u64) -> Result<()> {
        match self.limit(project, Limit::Resources).await? {
            Some(most) if count > most => Err(Error::LimitReached(format!(
                "The stack would have {count} resources, and the project's limit is {most}. Split \
                 it, or ask an operator to raise the limit."
            ))),
            _ => Ok(()),
        }
    }

    pub(crate) async fn require_room_for_stack(&self, project: &str) -> Result<()> {
        let count = Retry::Brief.run(|| self.store().count_roots(project));
        self.require_room(project, Limit::Stacks, count).await
    }
}
