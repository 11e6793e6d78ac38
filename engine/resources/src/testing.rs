//! Stand-ins for the engine, for the tests of this crate.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use settle_template::{Environment, Map, Partial, Template, Value, select};

use crate::guest::{Guests, fake::FakeGuests};
use crate::openstack::Cloud;
use crate::{
    Catalog, Context, Failure, Instance, Library, Member, Outputs, Peer, Query, ResourceType, Run,
    Source, StackInfo,
};

/// A context with at most one cloud and one nested stack.
#[derive(Default)]
pub(crate) struct FakeContext {
    pub(crate) stack: StackInfo,
    pub(crate) cloud: Option<Arc<Cloud>>,
    pub(crate) source: Option<Source>,
    pub(crate) child: StackInfo,
    pub(crate) outputs: Outputs,
    pub(crate) guests: FakeGuests,
    /// The attributes of the nested stack's resources. The reference of one is `id-NAME`.
    pub(crate) members: HashMap<String, Value>,
    pub(crate) roster: Vec<Member>,
    pub(crate) template: Arc<str>,
    /// The other resources of the tree.
    pub(crate) peers: Vec<Peer>,
}

#[async_trait]
impl Context for FakeContext {
    fn stack(&self) -> &StackInfo {
        &self.stack
    }

    async fn cloud(&self) -> Result<Arc<Cloud>, Failure> {
        self.cloud.clone().ok_or_else(|| Failure::new("NotFound", "there is no cloud"))
    }

    async fn source(&self) -> Result<Source, Failure> {
        Ok(self.source.clone().unwrap_or_else(|| source("", &[])))
    }

    async fn peers(&self, id: &str) -> Result<Vec<Peer>, Failure> {
        let peers = self.peers.iter().filter(|it| it.instance.physical_id.as_deref() == Some(id));
        Ok(peers.cloned().collect())
    }

    fn guests(&self) -> &dyn Guests {
        &self.guests
    }

    async fn child(&self, id: &str) -> Result<(StackInfo, Outputs), Failure> {
        assert_eq!(id, self.child.id);
        Ok((self.child.clone(), self.outputs.clone()))
    }

    async fn roster(&self, stack: &str) -> Result<Vec<Member>, Failure> {
        assert_eq!(stack, self.child.id);
        Ok(self.roster.clone())
    }

    async fn template(&self, child: &str) -> Result<Arc<str>, Failure> {
        assert_eq!(child, self.child.id);
        Ok(self.template.clone())
    }

    async fn members(
        &self,
        child: &str,
        names: &[String],
        query: &Query,
    ) -> Result<Vec<Value>, Failure> {
        assert_eq!(child, self.child.id);
        let answer = |name: &String| match (self.members.get(name), query) {
            (None, _) => Err(Failure::new("NotFound", format!("no resource {name}"))),
            (Some(_), Query::Reference) => Ok(format!("id-{name}").into()),
            (Some(attributes), Query::Attribute(path)) => Ok(select(attributes, path)),
        };
        names.iter().map(answer).collect()
    }
}

/// The built-in type with this schema name.
pub(crate) fn kind(name: &str) -> Arc<dyn ResourceType> {
    Catalog::standard().get(name).unwrap().clone()
}

/// Properties as the type would be given them.
pub(crate) fn accepted(kind: &dyn ResourceType, given: Value) -> Arc<Map> {
    let converted = kind.convert(given.into(), None).unwrap();
    kind.validate(&converted).unwrap();
    let Partial::Known(Value::Object(properties)) = converted else { panic!("not a map") };
    properties.into()
}

/// The start of an action on a resource named `thing`.
pub(crate) fn run(kind: &dyn ResourceType, given: Value) -> Run {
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
pub(crate) fn source(main: &str, files: &[(&str, &str)]) -> Source {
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
