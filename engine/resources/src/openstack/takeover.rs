//! Two resources that mean the same thing, such as a router's `external_gateway_info` and an
//! `OS::Neutron::RouterGateway`. When the template moves from one to the other, the one that
//! leaves must not take the thing away from the one that stays.

use settle_template::{Answers, Lookup, Map, Partial, Resolved, Scope};

use crate::{Catalog, Context, Failure, Instance};

/// The resources of this type that stand for the object with this id, and stay.
pub(super) async fn staying(
    cx: &dyn Context,
    implementation: &str,
    id: &str,
) -> Result<Vec<Instance>, Failure> {
    let peers = cx.peers(id).await?.into_iter();
    let peers = peers.filter(|peer| peer.stays && peer.implementation == implementation);
    Ok(peers.map(|peer| peer.instance).collect())
}

/// The properties of the resources of this type in the stack's template, also of those that have
/// not been reached. Only what is written out, or is a `get_resource`, is known.
pub(super) async fn declared(
    cx: &dyn Context,
    implementation: &str,
) -> Result<Vec<Partial>, Failure> {
    let source = cx.source().await?;
    let (template, environment) = (&source.template, &source.environment);
    let mut resources = Vec::from_iter(template.resources.iter().filter(|(name, resource)| {
        let resolved = environment.resolve(name, &resource.type_name, &|it| it == implementation);
        matches!(resolved, Ok(Resolved::Type(kind)) if kind == implementation)
    }));
    if resources.is_empty() {
        return Ok(Vec::new());
    }
    let roster = cx.roster(&cx.stack().id).await?;
    resources.retain(|(name, _)| roster.iter().any(|member| member.name == **name));
    let answers = Answers::from_iter(roster.into_iter().filter_map(|member| {
        Some((Lookup::Reference { resource: member.name }, member.physical_id?.into()))
    }));
    let unknown = template.parameters.keys().map(|name| (name.clone(), Partial::Unknown));
    let parameters = template.bind(&unknown.collect(), environment, None)?;
    let scope = Scope { template, parameters: &parameters, files: source.library.files() };
    let catalog = Catalog::standard();
    // A resource whose properties are wrong will say so itself, and takes nothing over.
    let properties = resources.into_iter().filter_map(|(_, resource)| {
        let given = scope.preview_with(&resource.properties, &answers).ok()?;
        catalog.get(implementation)?.convert(given, None).ok()
    });
    Ok(properties.collect())
}

/// Whether the template has a resource of this type whose property `key` is this id.
pub(super) async fn is_declared(
    cx: &dyn Context,
    (implementation, key): (&str, &str),
    id: &str,
) -> Result<bool, Failure> {
    let all = declared(cx, implementation).await?;
    Ok(all.iter().any(|it| super::given::Given::from(it).get(key).text() == Some(id)))
}

/// Whether a part has been taken over: by the resource of its host, whose properties `declares` is
/// asked of, or by one of the `parts` under another name.
pub(super) async fn is_taken_over(
    cx: &dyn Context,
    me: &Instance,
    host: &str,
    declares: fn(&Map) -> bool,
    parts: &[(&str, &str)],
) -> Result<bool, Failure> {
    let mut hosts = cx.peers(host).await?;
    hosts.retain(|host| host.stays);
    if hosts.iter().any(|host| declares(&host.instance.properties)) {
        return Ok(true);
    }
    if hosts.is_empty() || cx.source().await?.template.resources.contains_key(&me.name) {
        return Ok(false);
    }
    for &part in parts {
        if is_declared(cx, part, host).await? {
            return Ok(true);
        }
    }
    Ok(false)
}
