//! The operator's policy: rules in oslo.policy's language, under Heat's names.
//!
//! A rule takes the place of the role that its action needs otherwise. It never lets a caller into
//! another project, which only an admin may enter.

mod check;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};

use settle_converge::TypeRules;
use settle_openstack::Identity;
use settle_resources::Catalog;
use settle_template::{Value, parse_document};

use super::role::Role;
use check::{Check, Fact, Subject};

const IS_ADMIN: &str = "context_is_admin";
/// It decides for the types that need the admin role.
const PROJECT_ADMIN: &str = "project_admin";
const TYPES: &str = "resource_types:";
const ANY_PLUGIN: &str = "Tofu::*";
/// Only guests call it, each for its own resource.
const POLL: &str = "cloudformation:DescribeStackResource";
/// Heat registers these, and no request checks them. They count only where another rule refers to them.
const UNCHECKED: [&str; 2] = ["actions:action", "actions:snapshot"];

/// The rules that others may refer to, or that follow another, unless the file has them.
const BASE: [(&str, &str); 6] = [
    (IS_ADMIN, "role:admin and is_admin_project:True"),
    (PROJECT_ADMIN, "role:admin"),
    ("deny_stack_user", "not role:heat_stack_user"),
    ("deny_everybody", "!"),
    ("allow_everybody", "@"),
    ("stacks:update_no_change", "rule:stacks:update_patch"),
];

/// Heat's actions by the role that each needs if no rule says otherwise, and by their scope.
const ACTIONS: [(Role, &str, &str); 14] = [
    (Role::Reader, "build_info", "build_info"),
    (Role::Reader, "events", "index show"),
    (Role::Reader, "resource", "index metadata show"),
    (Role::Reader, "software_configs", "index show"),
    (Role::Reader, "software_deployments", "index metadata show"),
    (
        Role::Reader,
        "stacks",
        "detail environment export files generate_template index list_outputs list_resource_types \
         list_snapshots list_template_functions list_template_versions lookup preview resource_schema \
         show show_output show_snapshot template validate_template",
    ),
    (
        Role::Member,
        "actions",
        "action cancel_update cancel_without_rollback check resume snapshot suspend",
    ),
    (Role::Member, "resource", "mark_unhealthy signal"),
    (Role::Member, "software_configs", "create delete"),
    (Role::Member, "software_deployments", "create delete update"),
    (
        Role::Member,
        "stacks",
        "abandon create delete delete_snapshot preview_update preview_update_patch restore_snapshot \
         snapshot update update_no_change update_patch",
    ),
    (Role::Admin, "service", "index"),
    (Role::Admin, "software_configs", "global_index"),
    (Role::Admin, "stacks", "global_index"),
];

/// The role that an action needs if no rule says otherwise. `None` if there is no such action.
fn default_role(action: &str) -> Option<Role> {
    let (scope, name) = action.split_once(':')?;
    let mut groups = ACTIONS.iter().filter(|group| group.1 == scope);
    groups.find(|group| group.2.split(' ').any(|it| it == name)).map(|group| group.0)
}

/// The rules of a policy file. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    rules: HashMap<String, Check>,
    /// For each type that any apply to, the names of those.
    types: BTreeMap<String, Vec<String>>,
}

impl Policy {
    /// The policy if there is no file. A reader may preview, and a preview runs a plug-in. So a plug-in's
    /// types are only for those who may create stacks.
    pub fn without_file(catalog: &Catalog) -> Self {
        let of_plugins = catalog.descriptors().filter(|it| it.plugin.is_some());
        let types = of_plugins.map(|it| (it.name.clone(), vec!["stacks:create".to_owned()]));
        Self { types: types.collect(), ..Self::default() }
    }

    /// Reads YAML or JSON. The error names each rule that cannot be honoured.
    pub fn parse(file: &str, text: &str, catalog: &Catalog) -> Result<Self, String> {
        let given = match parse_document(file, text).map_err(|error| error.to_string())? {
            Value::Object(given) => given,
            Value::Null => return Ok(Self::without_file(catalog)),
            _ => return Err(format!("{file} must map the names of rules to rules")),
        };
        let (mut policy, mut faults) = (Self::without_file(catalog), Vec::new());
        for (name, text) in BASE {
            policy.rules.insert(name.to_owned(), Check::parse(text)?);
        }
        for (name, rule) in &given {
            match rule.as_str().ok_or("a rule must be text".to_owned()).and_then(Check::parse) {
                Ok(check) => drop(policy.rules.insert(name.clone(), check)),
                Err(why) => faults.push((name, why)),
            }
        }
        for kind in catalog.descriptors() {
            let names = kind.aliases.iter().chain([&kind.name]).flat_map(|name| rules_for(name));
            // The rule for a plug-in's configuration holds for all its types, as does that for all plug-ins.
            let of_plugin = kind.plugin.iter().flat_map(|it| [it, ANY_PLUGIN]);
            let names = names.chain(of_plugin.map(|it| format!("{TYPES}{it}")));
            let mut own = Vec::from_iter(names.filter(|name| given.contains_key(name)));
            // Both of a type's rules must hold, so one in the file leaves the other's default in force.
            let [alone, group] = rules_for(&kind.name);
            let default = if kind.name.starts_with("OS::Keystone::") { group } else { alone };
            if kind.role.as_deref() == Some("admin")
                && !given.contains_key(&default)
                && (!own.is_empty() || given.contains_key(PROJECT_ADMIN))
            {
                own.push(PROJECT_ADMIN.to_owned());
            }
            if !own.is_empty() {
                policy.types.entry(kind.name.clone()).or_default().extend(own);
            }
        }
        let unsound = given.keys().filter(|name| policy.rules.contains_key(*name));
        faults.extend(unsound.filter_map(|name| Some((name, policy.fault(name, catalog)?))));
        let lines = faults
            .iter()
            .map(|(name, why)| format!("{file}: the rule {name:?} cannot be honoured: {why}"));
        if faults.is_empty() { Ok(policy) } else { Err(Vec::from_iter(lines).join("\n")) }
    }

    fn fault(&self, name: &str, catalog: &Catalog) -> Option<String> {
        if let Some(fault) = self.faulty_reference(name, &mut Vec::new()) {
            return Some(fault);
        }
        let is_known = match name.strip_prefix(TYPES) {
            Some(kind) => {
                self.types.values().flatten().any(|it| it == name)
                    || catalog.refusal(kind).is_some()
            }
            None => !name.contains(':') || name == POLL || default_role(name).is_some(),
        };
        let guest = Identity {
            user_id: String::new(),
            user_name: String::new(),
            project_id: Some(String::new()),
            roles: [settle_openstack::Role { id: String::new(), name: "heat_stack_user".into() }]
                .into(),
            is_admin_project: true,
            expires_at: std::time::SystemTime::UNIX_EPOCH,
        };
        match name {
            _ if !is_known => Some("Settle has no such action or resource type".into()),
            POLL if !self.allows(name, &guest, "") => {
                Some("a guest may always poll its own resource".into())
            }
            _ if UNCHECKED.contains(&name) && !self.is_referred_to(name) => Some(
                "no request checks it, in Heat either; name each action, as in actions:suspend or \
                 stacks:snapshot"
                    .into(),
            ),
            _ => None,
        }
    }

    fn is_referred_to(&self, name: &str) -> bool {
        let mut is_found = false;
        for check in self.rules.values() {
            check.visit(&mut |part| is_found |= matches!(part, Check::Rule(it) if it == name));
        }
        is_found
    }

    fn faulty_reference<'a>(&'a self, name: &'a str, within: &mut Vec<&'a str>) -> Option<String> {
        if within.contains(&name) {
            return Some(format!("{name} depends on itself"));
        }
        let mut named = Vec::new();
        match self.rules.get(name) {
            Some(check) => check.visit(&mut |part| match part {
                Check::Rule(other) => named.push(other.as_str()),
                Check::Equal(Fact::IsAdmin, _) => named.push(IS_ADMIN),
                _ => {}
            }),
            None if default_role(name).is_some() => named.push(IS_ADMIN),
            None => return Some(format!("there is no rule {name}")),
        }
        within.push(name);
        let fault = named.into_iter().find_map(|other| self.faulty_reference(other, within));
        within.pop();
        fault
    }

    /// The highest role that a token has.
    pub(super) fn role(&self, identity: &Identity) -> Option<Role> {
        // It has no target. Otherwise %(project_id)s would make each project's admin everyone's.
        let subject = Subject { identity, project: "", is_admin: false };
        let is_admin = match self.rules.contains_key(IS_ADMIN) {
            true => self.holds(IS_ADMIN, subject),
            false => identity.is_admin_project && identity.has_role("admin"),
        };
        Role::of(identity, is_admin)
    }

    /// Whether a token may carry out an action in a project that it may enter.
    pub(super) fn allows(&self, action: &str, identity: &Identity, project: &str) -> bool {
        let is_admin = self.role(identity) == Some(Role::Admin);
        // An admin acts in another project as in their own.
        let project = identity.project_id.as_deref().filter(|_| is_admin).unwrap_or(project);
        self.holds(action, Subject { identity, project, is_admin })
    }

    pub(super) fn has_rules(&self) -> bool {
        !self.rules.is_empty()
    }

    /// Whether the file decides an action, and not a role.
    pub(super) fn has_rule(&self, action: &str) -> bool {
        self.rules.contains_key(action)
    }

    fn holds(&self, name: &str, subject: Subject<'_>) -> bool {
        match self.rules.get(name) {
            Some(check) => check.holds(subject, &|other| self.holds(other, subject)),
            None => default_role(name)
                .is_some_and(|needed| Role::of(subject.identity, subject.is_admin) >= Some(needed)),
        }
    }

    /// How the rules for resource types come out for a token.
    pub(super) fn type_rules(&self, identity: &Identity, project: &str) -> TypeRules {
        let mut outcome = TypeRules::default();
        for (kind, rules) in &self.types {
            let is_allowed = rules.iter().all(|rule| self.allows(rule, identity, project));
            if is_allowed { &mut outcome.allowed } else { &mut outcome.denied }
                .insert(kind.clone());
        }
        outcome
    }
}

/// The rule for a type alone, and that for all the types beside it.
fn rules_for(kind: &str) -> [String; 2] {
    let group = kind.rfind("::").map_or("", |at| &kind[..at + 2]);
    [format!("{TYPES}{kind}"), format!("{TYPES}{group}*")]
}
