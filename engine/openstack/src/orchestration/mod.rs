//! `OS::Heat::Stack`: a stack of its own, made through a region's orchestration API.
//!
//! Its marker is its name, which is made up for this resource and which no two stacks can share.

mod login;
mod preview;
mod request;
mod stack;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use settle_resources::{
    Before, Change, Context, Descriptor, Existing, Extensions, Failure, Field, Fields, Finding,
    Health, Instance, Nesting, Observe, Observed, Property, Provider, Remote, Result, Run,
    SecretFlow, Step, Suspend,
};
use settle_template::{Map, Partial, Value, select};

use crate::client::lookup::pluck;
use crate::client::{Cloud, HEAT};
use crate::shape::steps::{
    self, MAX_NAME_CHARS, generated_name, note, noted, physical_id, retry_conflict, vanished,
};
use crate::shape::{compare, in_service};
use stack::{NAME, Stack, region};

const WHAT: &str = "remote stack";

/// The progress of an action whose request the region has accepted.
const SENT: &str = "sent";

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![Arc::new(RemoteStack::new())]
}

struct RemoteStack {
    descriptor: Descriptor,
}

impl RemoteStack {
    fn new() -> Self {
        let context = [
            Property::string("region_name").about("The region. Another one replaces the stack."),
            Property::string(login::SECRET)
                .about("A secret in Barbican with a login to another project or cloud."),
            Property::string("ca_cert").about("With that, the PEM certificates to trust there."),
            Property::boolean("insecure").about("Whether any will do.").default(false),
        ];
        let descriptor = Descriptor::new(
            "OS::Heat::Stack",
            "A stack in this or another region, or another cloud.",
        )
        .properties([
            Property::string("template").about("Its template's text.").required().updatable(),
            Property::map("parameters").about("Its parameters.").default(Map::new()).updatable(),
            Property::map_of("context", context).about("Where it is.").updatable(),
            Property::integer("timeout").about("The minutes that it may take.").updatable(),
        ])
        .attributes([("outputs", "Its outputs, by name."), (NAME, "Its name.")]);
        // Nothing tells what the other region has made these of.
        let secrets = SecretFlow::makes(["outputs", "show.outputs", "show.parameters"]);
        Self { descriptor: in_service(HEAT, descriptor.secrets(secrets)) }
    }
}

/// What says where the stack is.
fn place(properties: &Map) -> [Option<&str>; 2] {
    [region(properties), login::secret(properties)]
}

/// One step of an action on the stack: the request, unless it has been accepted, and then the wait.
async fn drive(cx: &dyn Context, run: &mut Run, action: &str) -> Result<Step> {
    let cloud = login::of(cx, &run.instance.properties).await?;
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
        _ if noted(run, SENT) => None,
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
        call.send_if_present().await.map_err(retry_conflict)?;
        note(run, SENT);
        return Ok(steps::wait(run, waiting));
    }
    note(run, SENT);
    match phase {
        Some("_COMPLETE") => Ok(steps::done(run, stack.attributes())),
        Some("_FAILED") => Err(steps::in_error(stack.status(), stack.reason())),
        _ => Ok(steps::wait(run, waiting)),
    }
}

#[async_trait]
impl Provider for RemoteStack {
    fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    fn extensions(&self) -> Extensions<'_> {
        Extensions { nesting: self, observer: self, suspension: self, ..Extensions::NONE }
    }

    fn validate(&self, properties: &Partial) -> Result<()> {
        let context = properties.field("context");
        // The tree's own login may be the service user's, whose checks are not a user's to change.
        match ["ca_cert", "insecure"].into_iter().find(|key| context.field(key).is_set()) {
            Some(key) if context.field(login::SECRET).is_unset() => {
                Err(Failure::invalid(format!("{key} needs {}", login::SECRET)))
            }
            _ => Ok(()),
        }
    }

    /// It is always updated, since the files that its template names may have changed.
    fn change(&self, before: Before<'_>, properties: &Map) -> Result<Change> {
        let moves = before.properties.iter().any(|held| place(held) != place(properties));
        Ok(if moves { Change::Replace } else { Change::InPlace })
    }

    async fn create(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        if run.instance.physical_id.is_some() {
            return drive(cx, run, "CREATE").await;
        }
        let (cloud, name) =
            (login::of(cx, &run.instance.properties).await?, generated_name(run, MAX_NAME_CHARS));
        let properties = &run.instance.properties;
        let mut body = request::definition(&cx.source().await?, &run.instance.name, properties)?;
        body[NAME] = name.as_str().into();
        let call = cloud.post(HEAT, &["stacks"]).region(region(properties)).body(body);
        let id = match call.object("stack").await {
            Ok(made) => made.id,
            Err(refusal) => steps::own_or(refusal, self.find(cx, run)).await?,
        };
        run.instance.physical_id = Some(id);
        run.instance.data.insert(NAME.to_owned(), name.into());
        Ok(steps::wait(run, format!("the {WHAT} to create")))
    }

    async fn update(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        drive(cx, run, "UPDATE").await
    }

    async fn delete(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        drive(cx, run, "DELETE").await
    }

    async fn find(&self, cx: &dyn Context, run: &Run) -> Result<Vec<String>> {
        let (cloud, name) =
            (login::of(cx, &run.instance.properties).await?, generated_name(run, MAX_NAME_CHARS));
        let found = stack::having(&cloud, &run.instance.properties, "name", &name).await?;
        Ok(pluck(&found, "id").into_iter().map(str::to_owned).collect())
    }

    async fn read_attributes(&self, cx: &dyn Context, run: &Run) -> Result<Map> {
        if let Some(attributes) = steps::kept_attributes(run) {
            return Ok(attributes);
        }
        let (cloud, id) =
            (login::of(cx, &run.instance.properties).await?, physical_id(&run.instance)?);
        let stack = Stack::of(&cloud, &run.instance).await?;
        Ok(stack.ok_or_else(|| vanished(WHAT, &id))?.attributes())
    }

    async fn attribute(
        &self,
        cx: &dyn Context,
        instance: &Instance,
        path: &[Value],
    ) -> Result<Value> {
        let mut attributes = instance.attributes.clone();
        let show = path.first().is_some_and(|name| name == "show");
        if (show || attributes.is_empty())
            && let Some(stack) =
                Stack::of(&*login::of(cx, &instance.properties).await?, instance).await?
        {
            attributes = stack.attributes();
            attributes.extend(show.then(|| ("show".to_owned(), stack.shown)));
        }
        Ok(select(&attributes.into(), path))
    }
}

impl Nesting for RemoteStack {
    fn remote(&self, properties: &Partial) -> Option<Remote> {
        let region = properties.field("context").field("region_name");
        let text = |field: Field<'_>| field.text().map(str::to_owned);
        let has_own_login = !properties.field("context").field(login::SECRET).is_unset();
        let template = text(properties.field("template"));
        (has_own_login || !region.is_hole()).then(|| Remote {
            region: text(region),
            has_own_login,
            template,
        })
    }
}

#[async_trait]
impl Observe for RemoteStack {
    async fn compare(
        &self,
        cx: &dyn Context,
        held: &mut Existing,
        wanted: &Map,
    ) -> Result<Finding> {
        // Another spelling of its region, or a new password, still leads to it. The old one may not.
        if compare::all(held).any(|it| place(it) != place(wanted)) {
            let there = Instance { properties: wanted.clone().into(), ..held.instance.clone() };
            if wanted.field("context").has_unknown()
                || Stack::of(&*login::of(cx, wanted).await?, &there).await?.is_none()
            {
                return Ok(Finding::Usable);
            }
            for properties in compare::all_mut(held) {
                Arc::make_mut(properties).extend(compare::as_wanted(wanted, &["context"]));
            }
        }
        let cloud = login::of(cx, &held.instance.properties).await?;
        let stack = Stack::of(&cloud, &held.instance).await?.filter(|stack| !stack.is_going());
        let Some(stack) = stack else { return Ok(Finding::Gone) };
        preview::finding(cx, &stack, &held.instance.name, wanted).await
    }

    async fn check(&self, cx: &dyn Context, instance: &Instance) -> Result<Health> {
        Ok(match Stack::of(&*login::of(cx, &instance.properties).await?, instance).await? {
            None => Health::Broken(vanished(WHAT, &physical_id(instance)?).message),
            Some(stack) if stack.status().ends_with("_FAILED") => {
                Health::Broken(steps::in_error(stack.status(), stack.reason()).message)
            }
            Some(_) => Health::Healthy,
        })
    }

    async fn observe(&self, cx: &dyn Context, instance: &Instance) -> Result<Observed> {
        let exists = Stack::of(&*login::of(cx, &instance.properties).await?, instance)
            .await?
            .is_some_and(|it| !it.is_going());
        Ok(if exists { Observed::Differs(Map::new()) } else { Observed::Gone })
    }
}

#[async_trait]
impl Suspend for RemoteStack {
    async fn suspend(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        drive(cx, run, "SUSPEND").await
    }

    async fn resume(&self, cx: &dyn Context, run: &mut Run) -> Result<Step> {
        drive(cx, run, "RESUME").await
    }
}
