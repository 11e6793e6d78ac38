//! Stand-ins for the engine, for the tests of resource types.

#![allow(clippy::unwrap_used, missing_docs, reason = "no test could go on after a failure here")]

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use settle_template::{Environment, Map, Partial, Template, Value, select};

use crate::guest::fake::FakeGuests;
use crate::provider::guests::Guests;
use crate::{
    Connection, Context, Failure, Instance, Library, Member, Outputs, Peer, Provider, Query,
    Result, Run, Source, StackInfo,
};

/// A context with at most one cloud and one nested stack.
#[derive(Default)]
pub struct FakeContext {
    pub stack: StackInfo,
    pub cloud: Option<Arc<dyn Connection>>,
    pub source: Option<Source>,
    pub child: StackInfo,
    pub outputs: Outputs,
    pub guests: FakeGuests,
    /// The attributes of the nested stack's resources. The reference of one is `id-NAME`.
    pub members: HashMap<String, Value>,
    pub list_resources: Vec<Member>,
    pub template: Arc<str>,
    /// The other resources of the tree.
    pub peers: Vec<Peer>,
}

#[async_trait]
impl Context for FakeContext {
    fn stack(&self) -> &StackInfo {
        &self.stack
    }

    async fn cloud(&self) -> Result<Arc<dyn Connection>> {
        self.cloud.clone().ok_or_else(|| Failure::new("NotFound", "there is no cloud"))
    }

    async fn source(&self) -> Result<Source> {
        Ok(self.source.clone().unwrap_or_else(|| source("", &[])))
    }

    async fn peers(&self, id: &str) -> Result<Vec<Peer>> {
        let peers = self.peers.iter().filter(|it| it.instance.physical_id.as_deref() == Some(id));
        Ok(peers.cloned().collect())
    }

    fn guests(&self) -> &dyn Guests {
        &self.guests
    }

    async fn child(&self, id: &str) -> Result<(StackInfo, Outputs)> {
        assert_eq!(id, self.child.id);
        Ok((self.child.clone(), self.outputs.clone()))
    }

    async fn list_resources(&self, stack: &str) -> Result<Vec<Member>> {
        assert_eq!(stack, self.child.id);
        Ok(self.list_resources.clone())
    }

    async fn template(&self, child: &str) -> Result<Arc<str>> {
        assert_eq!(child, self.child.id);
        Ok(self.template.clone())
    }

    async fn members(&self, child: &str, names: &[String], query: &Query) -> Result<Vec<Value>> {
        assert_eq!(child, self.child.id);
        let answer = |name: &String| match (self.members.get(name), query) {
            (None, _) => Err(Failure::new("NotFound", format!("no resource {name}"))),
            (Some(_), Query::Reference) => Ok(format!("id-{name}").into()),
            (Some(attributes), Query::Attribute(path)) => Ok(select(attributes, path)),
        };
        names.iter().map(answer).collect()
    }
}

/// Properties as the type would be given them.
pub fn accepted(kind: &dyn Provider, given: Value) -> Arc<Map> {
    let converted = kind.convert(given.into(), None).unwrap();
    kind.validate(&converted).unwrap();
    let Partial::Known(Value::Object(properties)) = converted else { panic!("not a map") };
    properties.into()
}

/// The start of an action on a resource named `thing`.
pub fn run(kind: &dyn Provider, given: Value) -> Run {
    let properties = accepted(kind, given);
    Run {
        instance: Instance { name: "thing".to_owned(), properties, ..Instance::default() },
        physical_name: "stack-thing-abc".to_owned(),
        marker: "marker-1".to_owned(),
        ..Run::default()
    }
}

/// `main.yaml` and the files that come with it, of which `env.yaml` is the environment. Each
/// template gets its version as a first line.
pub fn source(main: &str, files: &[(&str, &str)]) -> Source {
    let versioned = |text: &str| format!("heat_template_version: 2021-04-16\n{text}");
    let environment = files.iter().find(|(name, _)| *name == "env.yaml");
    let environment = environment.map(|(name, text)| Environment::parse(name, text).unwrap());
    let files = files.iter().map(|(name, text)| ((*name).to_owned(), versioned(text).into()));
    Source {
        template: Arc::new(Template::parse("main.yaml", &versioned(main)).unwrap()),
        environment: Arc::new(environment.unwrap_or_default()),
        library: Arc::new(Library::new(files.collect())),
        facade: None,
    }
}
