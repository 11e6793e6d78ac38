//! A request that has been admitted, and the stack that it names.

use std::sync::Arc;

use settle_converge::{Engine, Error, Request};
use settle_schema::Stack;

use super::{body::Fields, fault::Fault, links::Links, query::Query, routes::Names};
use crate::{ApiSettings, auth::Caller};

/// All that a handler is given.
pub(super) struct Call {
    pub(super) engine: Engine,
    pub(super) settings: Arc<ApiSettings>,
    pub(super) id: String,
    pub(super) caller: Caller,
    pub(super) links: Links,
    pub(super) names: Names,
    pub(super) query: Query,
    pub(super) body: Vec<u8>,
}

impl Call {
    pub(super) async fn fields(&mut self) -> Result<Fields, Fault> {
        Fields::parse(std::mem::take(&mut self.body)).await
    }

    /// The engine's form of this request, in the caller's project.
    pub(super) fn request(&self) -> Result<Request, Fault> {
        let request = self.caller.request(self.id.clone(), None);
        request.map_err(|refusal| Fault::refused(refusal, &self.settings.auth))
    }

    /// The same for a stack that was found, which for an admin may be another project's.
    pub(super) fn request_on(&self, stack: &Stack) -> Result<Request, Fault> {
        Ok(Request { project: stack.project.clone(), ..self.request()? })
    }

    /// The stack with this name or id. By id, an admin finds any project's.
    pub(super) async fn find(&self, stack: &str) -> Result<Stack, Error> {
        self.caller.find(&self.engine, stack).await
    }

    /// The stack that has both this name and this id.
    pub(super) async fn identify(&self, name: &str, id: &str) -> Result<Stack, Fault> {
        let found = self.find(id).await?;
        let matches = found.name == name && id.parse() == Ok(found.id);
        if matches { Ok(found) } else { Err(Fault::no_such("Stack", name)) }
    }

    /// The stack of a canonical address.
    pub(super) async fn stack(&self) -> Result<Stack, Fault> {
        self.identify(self.names.get("stack"), self.names.get("id")).await
    }
}
