//! Comparing a stack's records with the cloud. It changes neither.

use std::{collections::HashMap, sync::Arc};

use futures::{FutureExt, StreamExt, future::BoxFuture, stream};
use settle_schema::{Phase, Stack};
use settle_template::Redactor;

use super::{ANY_DEPTH, ResourceFilter, ResourceView};
use crate::{Difference, Engine, Error, Patience, StackContext, operation::differences, plan};

/// How many objects are asked for at once.
const AT_ONCE: usize = 16;

/// What a comparison has found.
#[derive(Clone, Debug)]
pub struct DriftReport {
    /// How many objects it has asked about.
    pub compared: usize,
    /// Those that are not as on record, or could not be read.
    pub drifts: Vec<(ResourceView, Drift)>,
}

/// How an object is not as on record.
#[derive(Clone, Debug, PartialEq)]
pub enum Drift {
    /// It does not exist.
    Gone,
    /// These properties have other values.
    Changed(Vec<Difference>),
    /// The cloud would not say, for this reason.
    Unread(String),
}

impl Engine {
    /// Compares the objects of a stack and its nested stacks, but for those being worked on.
    pub fn drift<'a>(&'a self, stack: &'a Stack) -> BoxFuture<'a, Result<DriftReport, Error>> {
        Box::pin(async move {
            let phases = vec![Phase::Complete, Phase::Failed];
            let at_rest = ResourceFilter { depth: ANY_DEPTH, phases, ..ResourceFilter::default() };
            let (mut contexts, mut comparisons) = (HashMap::new(), Vec::new());
            for view in self.resources(stack, &at_rest).await?.items {
                let resource = &view.resource;
                let outside = self
                    .catalog()
                    .get(&resource.implementation)
                    .is_some_and(|it| it.acts_outside());
                if !outside || !plan::has_object(resource) || resource.terms.external_id.is_some() {
                    continue;
                }
                let context: &Arc<_> = match contexts.get(&resource.stack) {
                    Some(context) => context,
                    None => {
                        let own = self.stack_by_id(resource.stack, Patience::Brief).await?;
                        let context = StackContext::new(self, Arc::new(own), Patience::Brief);
                        contexts.entry(resource.stack).or_insert(Arc::new(context))
                    }
                };
                comparisons.push(compare(context.clone(), view).boxed());
            }
            let compared = comparisons.len();
            let found: Vec<_> = stream::iter(comparisons).buffered(AT_ONCE).collect().await;
            Ok(DriftReport { compared, drifts: found.into_iter().flatten().collect() })
        })
    }
}

async fn compare(
    context: Arc<StackContext>,
    mut view: ResourceView,
) -> Option<(ResourceView, Drift)> {
    let known = view.resource.former_properties.len();
    let drift = match context.observe(&mut view.resource).await {
        Err(failure) => Drift::Unread(context.redact(failure.message)),
        Ok(false) => Drift::Gone,
        Ok(true) => {
            let (stack, real) = (context.record(), view.resource.former_properties.get(known)?);
            let secrets = Redactor::new(&stack.definition.secrets.0 | &stack.former_secrets.0);
            Drift::Changed(differences(&view.resource.properties, real, &secrets))
        }
    };
    Some((view, drift))
}
