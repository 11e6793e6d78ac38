//! Reading and evaluating rules.

use super::*;

fn policy(text: &str) -> Result<Policy, String> {
    Policy::parse("policy.yaml", text, &settle_openstack::catalog())
}

fn token(roles: &str) -> Identity {
    let role = |name: &str| settle_openstack::Role { id: name.into(), name: name.into() };
    Identity {
        user_id: "u1".into(),
        user_name: "ann".into(),
        project_id: Some("p1".into()),
        roles: roles.split(',').map(role).collect(),
        is_admin_project: true,
        expires_at: std::time::SystemTime::UNIX_EPOCH,
    }
}

#[test]
fn rules_mean_what_they_do_in_oslo_policy() {
    for (rule, roles, is_allowed) in [
        ("", "none", true),
        ("!", "admin", false),
        ("role:A", "a", true),
        ("role:a or role:b and role:c", "a", true),
        ("(role:a or role:b) and role:c", "a", false),
        ("not role:a AND role:b", "b", true),
        ("not (role:a or role:b)", "b", false),
        ("(role:a and project_id:%(project_id)s)", "a", true),
        ("user_id:u2 or project_id:p2 or system_scope:all", "admin", false),
        ("is_admin:True", "admin", true),
        ("is_admin:True", "member", false),
        ("rule:deny_stack_user", "heat_stack_user", false),
        ("rule:stacks:delete", "member", true),
        ("rule:stacks:delete", "reader", false),
    ] {
        let policy = policy(&format!("stacks:create: '{rule}'")).unwrap();
        assert_eq!(policy.allows("stacks:create", &token(roles), "p1"), is_allowed, "{rule}");
    }
}

#[test]
fn a_rule_that_cannot_be_honoured_is_refused_by_name() {
    for (line, why) in [
        ("stacks:create: 'http://elsewhere/ask'", "kind http"),
        ("stacks:create: 'user_id:%(user_id)s'", "only %(project_id)s"),
        ("stacks:create: 'role:a or'", "ends too early"),
        ("stacks:create: '(role:a'", "not closed"),
        ("stacks:create: 'role:a role:b'", "out of place"),
        ("stacks:create: [[role:a]]", "must be text"),
        ("stacks:create: 'rule:nobody'", "no rule nobody"),
        ("stacks:create: 'rule:stacks:create'", "depends on itself"),
        ("context_is_admin: 'is_admin:True'", "depends on itself"),
        ("stacks:create: 'tenant:%(tenant_id)s'", "only %(project_id)s"),
        ("actions:action: '!'", "no request checks it"),
        ("actions:snapshot: '!'", "no request checks it"),
        ("stacks:craete: '!'", "no such action"),
        ("cloudformation:CreateStack: '@'", "no such action"),
        ("cloudformation:DescribeStackResource: '!'", "may always poll"),
        ("resource_types:OS::Nova::Sever: '!'", "no such action or resource type"),
    ] {
        let (refusal, name) = (policy(line).unwrap_err(), line.split(": ").next().unwrap());
        assert!(refusal.contains(name) && refusal.contains(why), "{refusal}");
    }
}

#[test]
fn rules_for_types_deny_and_allow_singly_and_by_service() {
    let text = "resource_types:OS::Nova::*: role:compute\nresource_types:OS::Nova::Flavor: '!'\nproject_admin: role:ops";
    let TypeRules { allowed, denied } =
        policy(text).unwrap().type_rules(&token("compute,ops"), "p1");
    assert_eq!(Vec::from_iter(denied), ["OS::Nova::Flavor"]);
    assert!(allowed.contains("OS::Nova::Server") && allowed.contains("OS::Keystone::User"));
    assert!(!allowed.contains("OS::Neutron::Net"));
}

#[test]
fn one_rule_for_a_type_leaves_the_default_of_its_other_in_force() {
    for (rule, kind, is_allowed) in [
        ("OS::Nova::*", "OS::Nova::Flavor", false),
        ("OS::Nova::Flavor", "OS::Nova::Flavor", true),
        ("OS::Keystone::User", "OS::Keystone::User", false),
        ("OS::Keystone::*", "OS::Keystone::User", true),
    ] {
        let policy = policy(&format!("resource_types:{rule}: '@'")).unwrap();
        let allows = |roles| policy.type_rules(&token(roles), "p1").allowed.contains(kind);
        assert_eq!((allows("member"), allows("admin")), (is_allowed, true), "{rule}");
    }
}

#[test]
fn the_rule_for_admins_has_no_target() {
    let policy = policy("context_is_admin: role:admin and project_id:%(project_id)s").unwrap();
    assert_eq!(policy.role(&token("admin")), Some(Role::Member));
}

#[test]
fn the_file_says_who_is_an_admin() {
    let policy = policy("context_is_admin: role:cloud_admin").unwrap();
    assert_eq!(policy.role(&token("cloud_admin")), Some(Role::Admin));
    assert_eq!(policy.role(&token("admin")), Some(Role::Member));
}
