//! Two resources that mean the same thing, such as a router's `external_gateway_info` and an
//! `OS::Neutron::RouterGateway`. When the template moves from one to the other, the one that
//! leaves must not take the thing away from the one that stays.

use settle_resources::{Context, Fields, Instance, Result};
use settle_template::{Answers, Lookup, Map, Partial, Resolved, ResourceDefinition, Scope};

/// The resources of this type that stand for the object with this id, and stay.
pub(crate) async fn staying(
    cx: &dyn Context,
    implementation: &str,
    id: &str,
) -> Result<Vec<Instance>> {
    let peers = cx.peers(id).await?.into_iter();
    let peers = peers.filter(|peer| peer.stays && peer.implementation == implementation);
    Ok(peers.map(|peer| peer.instance).collect())
}

/// Whether the tree has a resource for the object with this id, and none that stays.
pub(crate) async fn is_outgoing(cx: &dyn Context, id: &str) -> Result<bool> {
    let peers = cx.peers(id).await?;
    Ok(!peers.is_empty() && peers.iter().all(|peer| !peer.stays))
}

/// The properties of the resources of this type in the stack's template, also of those that have
/// not been reached. Only what is written out, or is a `get_resource`, is known.
pub(crate) async fn declared(cx: &dyn Context, implementation: &str) -> Result<Vec<Partial>> {
    let source = cx.source().await?;
    let (template, environment) = (&source.template, &source.environment);
    let mut resources = Vec::from_iter(template.resources.iter().filter(|(name, resource)| {
        let resolved = environment.resolve(name, &resource.type_name, &|it| it == implementation);
        matches!(resolved, Ok(Resolved::Type(kind)) if kind == implementation)
    }));
    if resources.is_empty() {
        return Ok(Vec::new());
    }
    let list_resources = cx.list_resources(&cx.stack().id).await?;
    resources.retain(|(name, _)| list_resources.iter().any(|member| member.name == **name));
    let answers = Answers::from_iter(list_resources.into_iter().filter_map(|member| {
        Some((Lookup::Reference { resource: member.name }, member.physical_id?.into()))
    }));
    let unknown = template.parameters.keys().map(|name| (name.clone(), Partial::Unknown));
    let parameters = template.bind(&unknown.collect(), environment, None)?;
    let scope = Scope { template, parameters: &parameters, files: source.library.files() };
    let given = |resource: &ResourceDefinition| scope.preview_with(&resource.properties, &answers);
    // A resource whose properties are wrong will say so itself, and takes nothing over.
    Ok(resources.into_iter().filter_map(|(_, resource)| given(resource).ok()).collect())
}

/// Whether the template has a resource of one of these types whose given property is this id.
pub(crate) async fn is_declared(
    cx: &dyn Context,
    types: &[(&str, &str)],
    id: &str,
) -> Result<bool> {
    for (implementation, key) in types {
        if declared(cx, implementation).await?.iter().any(|it| it.field(key).str() == id) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a part has been taken over: by the resource of its host, whose properties `declares` is
/// asked of, or by one of the `parts` under another name.
pub(crate) async fn is_taken_over(
    cx: &dyn Context,
    me: &Instance,
    host: &str,
    declares: fn(&Map) -> bool,
    parts: &[(&str, &str)],
) -> Result<bool> {
    let mut hosts = cx.peers(host).await?;
    hosts.retain(|host| host.stays);
    if hosts.iter().any(|host| declares(&host.instance.properties)) {
        return Ok(true);
    }
    if hosts.is_empty() || cx.source().await?.template.resources.contains_key(&me.name) {
        return Ok(false);
    }
    is_declared(cx, parts, host).await
}
