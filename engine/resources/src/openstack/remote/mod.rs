//! `OS::Heat::Stack`: a stack of its own, made through a region's orchestration API.
//!
//! Its marker is its name, which is made up for this resource and which no two stacks can share.

mod preview;
mod request;
mod stack;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use async_trait::async_trait;
pub use request::Remote;
use serde_json::json;
use settle_template::{Map, Partial, Value, select};
use stack::{NAME, Stack, region};

use super::client::Service::Orchestration;
use super::given::Given;
use super::lookup::texts;
use super::steps::{self, generated_name, physical_id, vanished};
use super::{Cloud, compare};
use crate::{
    Before, Change, Context, Failure, Finding, Health, Held, Instance, Observed, Property,
    ResourceType, Run, Schema, Step,
};

const WHAT: &str = "remote stack";
const MAX_NAME_CHARS: usize = 255;

/// The progress of an action whose request the region has accepted.
const SENT: &str = "sent";

pub(super) struct RemoteStack {
    schema: Schema,
}

impl RemoteStack {
    pub(super) fn new() -> Self {
        let context = [
            Property::string("region_name").about("The region. Another one replaces the stack."),
            Property::string("credential_secret_id").unsupported(),
            Property::string("ca_cert").unsupported(),
            Property::boolean("insecure").default(false).unsupported(),
        ];
        let schema = Schema::new("OS::Heat::Stack", "A stack in this or another region.")
            .properties([
                Property::string("template").about("Its template's text.").required().updatable(),
                Property::map("parameters")
                    .about("Its parameters.")
                    .default(Map::new())
                    .updatable(),
                Property::map_of("context", context).about("Where it is.").updatable(),
                Property::integer("timeout").about("The minutes that it may take.").updatable(),
            ])
            .attributes([("outputs", "Its outputs, by name."), (NAME, "Its name.")]);
        Self { schema }
    }
}

/// One step of an action on the stack: the request, unless it has been accepted, and then the wait.
async fn drive(cx: &dyn Context, run: &mut Run, action: &str) -> Result<Step, Failure> {
    let cloud = cx.cloud().await?;
    let Some(stack) = Stack::of(&cloud, &run.instance).await? else {
        return match action {
            "DELETE" => Ok(Step::Done),
            "UPDATE" => Ok(Step::Replace),
            _ => Err(vanished(WHAT, &physical_id(&run.instance)?)),
        };
    };
    let phase = stack.status().strip_prefix(action);
    let waiting = format!("the {WHAT} to {}", action.to_lowercase());
    let call = match (action, phase) {
        _ if run.progress == SENT => None,
        ("UPDATE", _) => {
            let Instance { name, properties, .. } = &run.instance;
            let body = request::definition(&cx.source().await?, name, properties)?;
            Some(stack.call(Cloud::put, &[]).body(body))
        }
        // An earlier try got through.
        ("CREATE", _) | (_, Some("_IN_PROGRESS" | "_COMPLETE")) => None,
        ("DELETE", _) => Some(stack.call(Cloud::delete, &[])),
        _ => Some(stack.call(Cloud::post, &["actions"]).body(json!({action.to_lowercase(): null}))),
    };
    if let Some(call) = call {
        // If it has gone meanwhile, the next step sees that.
        call.send_if_present().await.map_err(|failure| Failure {
            transient: failure.transient || failure.kind == "Conflict",
            ..failure
        })?;
        run.progress = SENT.into();
        return Ok(steps::wait(run, waiting));
    }
    run.progress = SENT.into();
    match phase {
        Some("_COMPLETE") => Ok(steps::done(run, stack.attributes())),
        Some("_FAILED") => Err(steps::in_error(stack.status(), stack.reason())),
        _ => Ok(steps::wait(run, waiting)),
    }
}

#[async_trait]
impl ResourceType for RemoteStack {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn acts_outside(&self) -> bool {
        true
    }

    fn service(&self) -> Option<&'static str> {
        Some(Orchestration.catalog_type())
    }

    fn remote(&self, properties: &Partial) -> Option<Remote> {
        let given = Given::from(properties);
        let region = given.get("context").get("region_name").known()?.as_str();
        let region = region.filter(|name| !name.is_empty()).map(str::to_owned);
        Some(Remote { region, template: given.get("template").text().map(str::to_owned) })
    }

    /// It is always updated, since the files that its template names may have changed.
    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change, Failure> {
        let moves = before.properties.iter().any(|held| region(held) != region(properties));
        Ok(if moves { Change::Replace } else { Change::InPlace })
    }

    async fn compare(
        &self,
        cx: &dyn Context,
        held: &mut Held,
        wanted: &Map,
    ) -> Result<Finding, Failure> {
        let cloud = cx.cloud().await?;
        let stack = Stack::of(&cloud, &held.instance).await?.filter(|stack| !stack.is_going());
        let Some(stack) = stack else { return Ok(Finding::Gone) };
        let own = cloud.account().await?.region;
        let place = |properties| region(properties).map(str::to_owned).or(own.clone());
        if compare::all(held).any(|it| place(it) != place(wanted)) {
            return Ok(Finding::Usable);
        }
        for properties in compare::all_mut(held).filter(|it| region(it) != region(wanted)) {
            Arc::make_mut(properties).extend(compare::as_wanted(wanted, &["context"]));
        }
        preview::finding(cx, &stack, &held.instance.name, wanted).await
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        if run.instance.physical_id.is_some() {
            return drive(cx, run, "CREATE").await;
        }
        let (cloud, name) = (cx.cloud().await?, generated_name(run, MAX_NAME_CHARS));
        let properties = &run.instance.properties;
        let mut body = request::definition(&cx.source().await?, &run.instance.name, properties)?;
        body[NAME] = name.as_str().into();
        let call = cloud.post(Orchestration, &["stacks"]).region(region(properties)).body(body);
        let id = match call.object("stack").await {
            Ok(made) => made.id,
            Err(refusal) => steps::own_or(refusal, self.find(cx, run)).await?,
        };
        run.instance.physical_id = Some(id);
        run.instance.data.insert(NAME.to_owned(), name.into());
        Ok(steps::wait(run, format!("the {WHAT} to create")))
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        drive(cx, run, "UPDATE").await
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        drive(cx, run, "DELETE").await
    }

    async fn suspend(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        drive(cx, run, "SUSPEND").await
    }

    async fn resume(&self, cx: &dyn Context, run: &mut Run) -> Result<Step, Failure> {
        drive(cx, run, "RESUME").await
    }

    async fn check(&self, cx: &dyn Context, instance: &Instance) -> Result<Health, Failure> {
        Ok(match Stack::of(&*cx.cloud().await?, instance).await? {
            None => Health::Broken(vanished(WHAT, &physical_id(instance)?).message),
            Some(stack) if stack.status().ends_with("_FAILED") => {
                Health::Broken(steps::in_error(stack.status(), stack.reason()).message)
            }
            Some(_) => Health::Sound,
        })
    }

    async fn observe(&self, cx: &dyn Context, instance: &Instance) -> Result<Observed, Failure> {
        let exists =
            Stack::of(&*cx.cloud().await?, instance).await?.is_some_and(|it| !it.is_going());
        Ok(if exists { Observed::Differs(Map::new()) } else { Observed::Gone })
    }

    async fn find(&self, cx: &dyn Context, run: &Run) -> Result<Vec<String>, Failure> {
        let (cloud, name) = (cx.cloud().await?, generated_name(run, MAX_NAME_CHARS));
        let found = stack::having(&cloud, &run.instance.properties, "name", &name).await?;
        Ok(texts(&found, "id").into_iter().map(str::to_owned).collect())
    }

    async fn read_attributes(&self, cx: &dyn Context, run: &Run) -> Result<Map, Failure> {
        if let Some(attributes) = steps::kept_attributes(run) {
            return Ok(attributes);
        }
        let (cloud, id) = (cx.cloud().await?, physical_id(&run.instance)?);
        let stack = Stack::of(&cloud, &run.instance).await?;
        Ok(stack.ok_or_else(|| vanished(WHAT, &id))?.attributes())
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value, Failure> {
        let mut attributes = instance.attributes.clone();
        let show = path.first().is_some_and(|name| name == "show");
        if (show || attributes.is_empty())
            && let Some(stack) = Stack::of(&*cx.cloud().await?, instance).await?
        {
            attributes = stack.attributes();
            attributes.extend(show.then(|| ("show".to_owned(), stack.shown)));
        }
        Ok(select(&attributes.into(), path))
    }
}
