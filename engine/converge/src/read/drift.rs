//! Comparing a stack's records with the cloud. It changes neither.

use std::collections::HashMap;
use std::sync::Arc;

use futures::{FutureExt, StreamExt, stream};
use settle_resources::Failure;
use settle_schema::{Map, Phase, Resource, Stack, TraversalId};

use super::{ANY_DEPTH, ResourceFilter, ResourceView};
use crate::difference::differences;
use crate::engine::Audience;
use crate::sensitivity::Sensitivity;
use crate::{BoxResult, Difference, Engine, Retry, StackContext, plan};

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
    /// It is not as its properties say.
    Changed {
        /// The properties that have other values.
        differences: Vec<Difference>,
        /// What it has that no resource asks for, in words. A repair leaves that.
        undeclared: Vec<String>,
    },
    /// The cloud would not say, for this reason.
    Unread(String),
}

impl Engine {
    /// Compares the objects of a stack and its nested stacks, but for those being worked on.
    pub fn drift<'a>(&'a self, stack: &'a Stack) -> BoxResult<'a, DriftReport> {
        Box::pin(async move {
            let phases = vec![Phase::Complete, Phase::Failed];
            let at_rest = ResourceFilter { depth: ANY_DEPTH, phases, ..ResourceFilter::default() };
            let (mut contexts, mut comparisons) = (HashMap::new(), Vec::new());
            // The cloud is asked by the real physical ids.
            let engine = &self.for_audience(Audience::Member);
            let views = engine.resources(stack, &at_rest).await?.items;
            let mut replaced = engine.still_in_service(&views).await?;
            let index = TraversalId::generate();
            for mut view in views {
                if let Some(old) = replaced.remove(&view.resource.id) {
                    view.resource = Arc::unwrap_or_clone(old);
                }
                let resource = &view.resource;
                let kind = self.catalog().stored(&resource.implementation);
                let outside = kind.is_some_and(|it| {
                    it.descriptor().acts_outside() || it.descriptor().reads_stack
                });
                if !outside || !plan::has_object(resource) || resource.options.external_id.is_some()
                {
                    continue;
                }
                let context: &Arc<_> = match contexts.get(&resource.stack) {
                    Some(context) => context,
                    None => {
                        let own = self.stack_by_id(resource.stack, Retry::Brief).await?;
                        let context = StackContext::new(engine, Arc::new(own), Retry::Brief);
                        contexts.entry(resource.stack).or_insert(Arc::new(context))
                    }
                };
                comparisons.push(compare(context.clone(), view, index).boxed());
            }
            let compared = comparisons.len();
            let found: Vec<_> = stream::iter(comparisons).buffered(AT_ONCE).collect().await;
            let mut drifts = Vec::from_iter(found.into_iter().flatten());
            self.mask_views(stack.root, drifts.iter_mut().map(|(view, _)| view).collect()).await?;
            Ok(DriftReport { compared, drifts })
        })
    }
}

/// How another stack's outputs have changed since a resource has read them.
async fn compare_reference(
    context: &StackContext,
    resource: &Resource,
) -> Result<Option<Drift>, Failure> {
    let mut now = Map::clone(&resource.properties);
    let secret = context.read_reference(&mut now, Some(resource)).await?;
    let marks = context.sensitivity(resource).await?.and(secret).held(resource);
    let differences = differences(&resource.properties, &now, &marks);
    Ok((!differences.is_empty()).then_some(Drift::Changed { differences, undeclared: Vec::new() }))
}

async fn compare(
    context: Arc<StackContext>,
    view: ResourceView,
    index: TraversalId,
) -> Option<(ResourceView, Drift)> {
    let resource = &view.resource;
    context.note(resource);
    if context.implementation(resource).is_ok_and(|it| it.descriptor().reads_stack) {
        let drift = compare_reference(&context, resource).await;
        return Some((
            view,
            drift.unwrap_or_else(|it| Some(Drift::Unread(context.redact(it.message))))?,
        ));
    }
    let mut observed = resource.clone();
    let found = match context.observe(&mut observed).await {
        Ok(true) => context.undeclared(resource, index).await.map(Some),
        other => other.map(|_| None),
    };
    let drift = match (found, observed.former_properties.get(resource.former_properties.len())) {
        (Err(failure), _) => Drift::Unread(context.redact(failure.message)),
        (Ok(None), _) => Drift::Gone,
        (Ok(Some(undeclared)), None) if undeclared.is_empty() => return None,
        (Ok(Some(undeclared)), None) => Drift::Changed { differences: Vec::new(), undeclared },
        (Ok(Some(undeclared)), Some(real)) => {
            let own = context.sensitivity(resource).await.unwrap_or_else(|_| Sensitivity::total());
            let marks = own.held(resource).and(&context.quoted_in(&own, resource, real));
            Drift::Changed {
                differences: differences(&resource.properties, real, &marks),
                undeclared,
            }
        }
    };
    Some((view, drift))
}
