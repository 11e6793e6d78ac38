//! The roles that a user or a group has, and the groups that a user is in.
//!
//! A resource takes away only what its template has given. Whatever else is there is named as drift.

use std::collections::BTreeSet;

use settle_resources::{Claim, Field, Fields, Property, Result, Run};
use settle_template::{Map, Value};

use crate::client::lookup::{pluck, unless_missing};
use crate::client::{Cloud, Collection, KEYSTONE};

pub(super) const ROLES: &str = "roles";
pub(super) const GROUPS: &str = "groups";
const SCOPES: [Collection; 2] = [Collection::PROJECTS, Collection::DOMAINS];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grant {
    /// A role, on a project or a domain.
    Role {
        role: String,
        scope: &'static str,
        on: String,
    },
    Membership {
        group: String,
    },
}

pub(super) type Grants = BTreeSet<Grant>;

/// A user or a group.
#[derive(Clone, Copy)]
pub(super) struct Actor<'a> {
    pub(super) among: Collection,
    pub(super) id: &'a str,
}

pub(super) fn roles() -> Property {
    let keys = [
        Collection::ROLES.property("role").about("The role.").required(),
        Collection::PROJECTS.property("project").about("The project that it is on."),
        Collection::DOMAINS
            .property("domain")
            .about("The domain that it is on, in place of a project."),
    ];
    Property::list_of_maps(ROLES, keys).about("The roles to give.").unordered().updatable()
}

pub(super) fn validate(given: Field<'_>) -> Result<()> {
    given.field(ROLES).items().into_iter().try_for_each(|item| {
        item.not_both("project", "domain")?;
        item.at_least_one(&["project", "domain"])
    })
}

/// What properties give, with names as they are written.
pub(super) fn written(properties: &Map) -> Grants {
    let role = |item: &Value| {
        let scope = SCOPES.into_iter().map(|it| it.one).find(|it| item.field(it).is_set())?;
        Some(Grant::Role {
            role: item.field("role").text()?.into(),
            scope,
            on: item.field(scope).text()?.into(),
        })
    };
    let groups =
        properties.field(GROUPS).strings().into_iter().map(|group| Grant::Membership { group });
    properties.field(ROLES).list().iter().filter_map(role).chain(groups).collect()
}

impl Grant {
    async fn with_ids(self, cloud: &Cloud) -> Result<Self> {
        Ok(match self {
            Self::Role { role, scope, on } => {
                let among = if scope == Collection::PROJECTS.one { SCOPES[0] } else { SCOPES[1] };
                Self::Role {
                    role: Collection::ROLES.resolve(cloud, &role).await?,
                    scope,
                    on: among.resolve(cloud, &on).await?,
                }
            }
            Self::Membership { group } => {
                Self::Membership { group: Collection::GROUPS.resolve(cloud, &group).await? }
            }
        })
    }
}

/// What properties give. A name that leads nowhere fails.
pub(super) async fn wanted(cloud: &Cloud, properties: &Map) -> Result<Grants> {
    let mut grants = Grants::new();
    for grant in written(properties) {
        grants.insert(grant.with_ids(cloud).await?);
    }
    Ok(grants)
}

/// What any of these properties give. What they name may be gone, and its grants with it.
pub(super) async fn given<'a>(
    cloud: &Cloud,
    all: impl IntoIterator<Item = &'a Map>,
) -> Result<Grants> {
    let mut grants = Grants::new();
    for grant in Grants::from_iter(all.into_iter().flat_map(written)) {
        grants.extend(unless_missing(grant.with_ids(cloud).await)?);
    }
    Ok(grants)
}

impl Actor<'_> {
    pub(super) fn claim(self, grant: &Grant) -> Claim {
        let (kind, id) = (self.among.one, self.id);
        Claim::new(match grant {
            Grant::Role { role, scope, on } => {
                format!("the role {role} on the {scope} {on} for the {kind} {id}")
            }
            Grant::Membership { group } => {
                format!("a place in the group {group} for the {kind} {id}")
            }
        })
    }

    pub(super) async fn roles(self, cloud: &Cloud) -> Result<Grants> {
        let key = if self.among == Collection::USERS { "user.id" } else { "group.id" };
        let all = cloud
            .get(KEYSTONE, &["role_assignments"])
            .query(key, self.id)
            .list("role_assignments")
            .await?;
        let grant = |it: &Value| {
            // One that projects inherit is another assignment, which no template can make.
            let scopes =
                it.get("scope").filter(|it| it.get("OS-INHERIT:inherited_to").is_none())?;
            let scope = SCOPES.into_iter().map(|it| it.one).find(|it| scopes.get(it).is_some())?;
            Some(Grant::Role {
                role: it["role"]["id"].as_str()?.into(),
                scope,
                on: scopes[scope]["id"].as_str()?.into(),
            })
        };
        Ok(all.iter().filter_map(grant).collect())
    }

    /// Its roles, and a user's groups.
    pub(super) async fn held(self, cloud: &Cloud) -> Result<Grants> {
        let mut held = self.roles(cloud).await?;
        if self.among == Collection::USERS {
            let groups = cloud.get(KEYSTONE, &["users", self.id, GROUPS]).list(GROUPS).await?;
            held.extend(
                pluck(&groups, "id").into_iter().map(|id| Grant::Membership { group: id.into() }),
            );
        }
        Ok(held)
    }

    fn path<'a>(&'a self, grant: &'a Grant) -> Vec<&'a str> {
        let (many, id) = (self.among.many, self.id);
        match grant {
            Grant::Role { role, scope, on } => {
                vec![
                    if *scope == "project" { "projects" } else { "domains" },
                    on,
                    many,
                    id,
                    ROLES,
                    role,
                ]
            }
            Grant::Membership { group } => vec![GROUPS, group, many, id],
        }
    }

    /// To give one that is there already changes nothing.
    pub(super) async fn give(self, cloud: &Cloud, grants: &Grants) -> Result<()> {
        for grant in grants {
            cloud.put(KEYSTONE, &self.path(grant)).send().await?;
        }
        Ok(())
    }

    pub(super) async fn take(self, cloud: &Cloud, grants: &Grants) -> Result<()> {
        for grant in grants {
            cloud.delete(KEYSTONE, &self.path(grant)).send_if_present().await?;
        }
        Ok(())
    }

    /// Those of its template's grants that a release is to give up.
    pub(super) async fn asked_of(self, cloud: &Cloud, run: &Run) -> Result<Grants> {
        let all = crate::shape::steps::all_properties(run);
        let mut grants = given(cloud, Vec::from_iter(all.iter().map(|it| &**it))).await?;
        grants.retain(|grant| run.gives_up(&self.claim(grant)));
        Ok(grants)
    }
}

/// The lists that lack something, each with the items that are left of it.
pub(super) async fn drift(cloud: &Cloud, properties: &Map, held: &Grants) -> Result<Map> {
    let mut drift = Map::new();
    for key in [ROLES, GROUPS] {
        let (items, mut left) = (properties.field(key).list(), Vec::new());
        for item in items {
            let alone = Map::from_iter([(key.to_owned(), Value::from(vec![item.clone()]))]);
            let grants = given(cloud, [&alone]).await?;
            left.extend((!grants.is_empty() && grants.is_subset(held)).then(|| item.clone()));
        }
        drift.extend((left.len() < items.len()).then(|| (key.to_owned(), left.into())));
    }
    Ok(drift)
}
