//! Why a stack has failed, and what a running one waits for.

mod advice;
mod causes;
mod waits;

pub use causes::RootCause;
use settle_schema::Stack;

use crate::{BoxResult, Engine};
pub use waits::Wait;

/// What stands between a stack and its completion.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// The failures that no other explains, earliest first.
    pub causes: Vec<RootCause>,
    /// How many more of those there are.
    pub more_causes: usize,
    /// The unfinished resources, those that are being worked on first.
    pub waits: Vec<Wait>,
    /// How many more of those there are.
    pub more_waits: usize,
}

impl Engine {
    /// Explains a stack, through any depth of nesting.
    pub fn explain<'a>(&'a self, stack: &'a Stack) -> BoxResult<'a, Explanation> {
        Box::pin(async move {
            let (causes, more_causes) = self.root_causes(stack).await?;
            let (waits, more_waits) = self.waits(stack).await?;
            Ok(Explanation { causes, more_causes, waits, more_waits })
        })
    }
}
