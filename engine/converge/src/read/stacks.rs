//! Reading stacks.

use settle_resources::lost;
use settle_schema::{
    Action, Key, Output, Stack, StackId, StackKey, StackQuery, StackSummary, Switch,
};
use settle_template::MASK;

use super::reader;
use crate::plan::moves::held_stack;
use crate::text::MAX_NAME;
use crate::{BoxResult, Engine, Error, Result, Retry, StackContext};

/// The most values in all the filters of one query, each of which the database is sent.
const MAX_FILTER_VALUES: usize = 1000;

/// What a stack's template says about it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Description {
    /// The template's description.
    pub description: Option<String>,
    /// Each parameter and its value as text. Hidden values are masked.
    pub parameters: Vec<(String, String)>,
}

impl Engine {
    /// A project's stack, by id or by name. A deleted stack is found by id only.
    pub fn stack<'a>(&'a self, project: &'a str, stack: &'a str) -> BoxResult<'a, Stack> {
        Box::pin(async move {
            if let Some((top, path)) = stack.split_once('/') {
                let (top, path) = (self.stack(project, top).await?, format!("{path}/"));
                return match self.locate(&top, &path).await? {
                    (found, "") => self.shown_stack(found).await,
                    _ => Err(Error::no_such("Stack", stack)),
                };
            }
            if let Ok(id) = stack.parse() {
                match self.stack_by_id(id, Retry::Brief).await {
                    Ok(found) if found.project == project && found.snapshot.is_none() => {
                        return self.shown_stack(found).await;
                    }
                    // A name may look like an id.
                    Ok(_) | Err(Error::NotFound(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            if stack.chars().count() > MAX_NAME {
                return Err(Error::no_such("Stack", stack));
            }
            let found = Retry::Brief.run(|| self.store().stack_named(project, stack)).await?;
            self.shown_stack(found.ok_or_else(|| Error::no_such_stack(stack))?).await
        })
    }

    /// Follows a path such as `outer/inner` as far as its names hold stacks. Answers with the last of
    /// those stacks, and with the rest of the path.
    pub fn locate<'a, 'p: 'a>(
        &'a self,
        top: &'a Stack,
        path: &'p str,
    ) -> BoxResult<'a, (Stack, &'p str)> {
        Box::pin(async move {
            let (mut stack, mut rest) = (top.clone(), path);
            while let Some((name, inner)) =
                rest.split_once('/').filter(|_| !stack.arrivals.contains(rest))
            {
                let named =
                    self.read(&[Key::ResourcesNamed(stack.id, name.to_owned())]).await?.resources;
                let holder = named.iter().max_by_key(|it| (it.current, it.id));
                let Some(id) = holder.and_then(|it| held_stack(self.catalog(), it)) else { break };
                (stack, rest) = (self.stack_by_id(id, Retry::Brief).await?, inner);
            }
            Ok((stack, rest))
        })
    }

    /// The stack with this id in whichever project, for a caller who may see them all.
    pub fn stack_anywhere(&self, id: StackId) -> BoxResult<'_, Stack> {
        Box::pin(async move {
            let found = Some(self.stack_by_id(id, Retry::Brief).await?);
            found.filter(|found| found.snapshot.is_none()).ok_or_else(|| Error::no_such_stack(id))
        })
    }

    /// Some stacks.
    pub fn stacks<'a>(&'a self, query: &'a StackQuery) -> BoxResult<'a, Vec<StackSummary>> {
        Box::pin(async move {
            check(query)?;
            // Our own ids grow with time, and are quicker to sort by.
            let by_age = (query.sort.is_empty() && self.is_on(Switch::HasImports))
                .then(|| StackQuery { sort: vec![StackKey::CreatedAt], ..query.clone() });
            let query = by_age.as_ref().unwrap_or(query);
            let mut stacks = Retry::Brief.run(|| self.store().stacks(query)).await?;
            for stack in &mut stacks {
                self.mask_status(stack.root, &mut stack.state.status).await?;
            }
            Ok(stacks)
        })
    }

    /// How many stacks a query finds, whatever its marker and its limit.
    pub fn count_stacks<'a>(&'a self, query: &'a StackQuery) -> BoxResult<'a, u64> {
        Box::pin(async move {
            check(query)?;
            Retry::Brief.run(|| self.store().count_stacks(query)).await
        })
    }

    /// A stack's description and parameters.
    pub fn describe<'a>(&'a self, stack: &'a Stack) -> BoxResult<'a, Description> {
        Box::pin(async move {
            let blueprint = self.blueprint_of(stack, Retry::Brief).await?;
            // A hidden value that a parent passed down is hidden here too.
            let inherited = stack.parent.iter().flat_map(|_| &stack.definition.secrets.0);
            let inherited = settle_template::Redactor::new(inherited.cloned().collect());
            let mut parameters = Vec::from_iter(blueprint.parameters().shown_without(&inherited));
            if let Some(given) = self.withheld_in(stack).await? {
                let marks = given.parameters();
                for (name, text) in &mut parameters {
                    match marks.part(name).any() {
                        true => MASK.clone_into(text),
                        false => reader::mask_urls(text),
                    }
                }
            }
            let description = blueprint.source().template.description.clone();
            Ok(Description { description, parameters })
        })
    }

    /// A stack's outputs: as its latest operation left them, or else from what has been built.
    pub fn outputs<'a>(&'a self, stack: &'a Stack) -> BoxResult<'a, Vec<Output>> {
        Box::pin(async move {
            let context = StackContext::to_show(self, stack);
            let mut outputs = match context.stored_outputs().await? {
                Some(outputs) => outputs,
                None if stack.state.action == Action::Delete => Vec::new(),
                None => context.outputs().await.map_err(|mut failure| {
                    failure.message = context.redact(failure.message);
                    Error::from_cloud(failure)
                })?,
            };
            for output in &mut outputs {
                self.mask_urls_in(&mut output.value);
                if lost::is_in(&output.value) {
                    output.value.take();
                    output.error = Some(lost::failure("It").message);
                }
            }
            let errors = outputs.iter_mut().filter_map(|output| output.error.as_mut());
            self.mask_messages(stack.root, errors.collect()).await?;
            Ok(outputs)
        })
    }
}

fn check(query: &StackQuery) -> Result<()> {
    let StackQuery { names, owners, tags, tags_any, not_tags, not_tags_any, .. } = query;
    let texts = [names, owners, tags, tags_any, not_tags, not_tags_any].map(Vec::len);
    let others = [query.ids.len(), query.parents.len(), query.actions.len(), query.phases.len()];
    if texts.iter().chain(&others).sum::<usize>() > MAX_FILTER_VALUES {
        let message = format!("The filters of a list may have {MAX_FILTER_VALUES} values in all.");
        return Err(Error::Invalid(message));
    }
    Ok(())
}
