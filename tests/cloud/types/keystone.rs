//! The rows of Keystone's types.

use serde_json::json;

use super::row::Row;

fn row(kind: &'static str, path: &'static str) -> Row {
    Row::new(kind, "identity", path)
}

fn on_project(role: &str) -> serde_json::Value {
    json!({"role": role, "project": "<project>"})
}

rows! {
    domain: row("OS::Keystone::Domain", "domains/<id>")
        .create(json!({"name": "<unique>"}), json!({"domain": {"name": "<unique>", "description": "", "enabled": true}}))
        .update(json!({"name": "<unique>-b", "description": "mine"}), json!({"domain": {"name": "<unique>-b", "description": "mine"}}));

    project: row("OS::Keystone::Project", "projects/<id>")
        .given("parent", "Keystone::Project", json!({"name": "<unique>-parent"}))
        .create(
            json!({"name": "<unique>-a", "parent": "<unique>-parent", "tags": ["a"], "description": "mine"}),
            json!({"project": {"parent_id": "<parent>", "domain_id": "default", "tags": ["a"], "description": "mine"}}),
        )
        .update(json!({"domain": "Default", "tags": null, "enabled": false}), json!({"project": {"tags": [], "enabled": false}}));

    user: row("OS::Keystone::User", "role_assignments?user.id=<id>&effective")
        .given("project", "Keystone::Project", json!({}))
        .given("role", "Keystone::Role", json!({}))
        .given("other", "Keystone::Role", json!({"name": "<unique>"}))
        .given("group", "Keystone::Group", json!({"roles": [{"role": {"get_resource": "role"}, "project": {"get_resource": "project"}}]}))
        .create(
            json!({"name": "<unique>-a", "password": "swordfish", "email": "a@example.org", "default_project": "<project>", "groups": ["<group>"]}),
            json!({"role_assignments": [{"role": {"id": "<role>"}}]}),
        )
        .update(
            json!({"email": null, "groups": null, "roles": [on_project("<unique>")]}),
            json!({"role_assignments": [{"role": {"id": "<other>"}}]}),
        );

    group: row("OS::Keystone::Group", "role_assignments?group.id=<id>")
        .given("project", "Keystone::Project", json!({}))
        .given("domain", "Keystone::Domain", json!({}))
        .create(
            json!({"name": "<unique>", "roles": [on_project("reader")]}),
            json!({"role_assignments": [{"scope": {"project": {"id": "<project>"}}}]}),
        )
        .update(
            json!({"roles": [{"role": "reader", "domain": "<domain>"}]}),
            json!({"role_assignments": [{"scope": {"domain": {"id": "<domain>"}}}]}),
        )
        .deleted(json!({"role_assignments": []}));

    role: row("OS::Keystone::Role", "roles/<id>")
        .create(json!({"name": "<unique>"}), json!({"role": {"name": "<unique>", "domain_id": null}}))
        .update(json!({"name": "<unique>-b"}), json!({"role": {"name": "<unique>-b"}}));

    user_role_assignment: row("OS::Keystone::UserRoleAssignment", "role_assignments?user.id=<user>")
        .given("project", "Keystone::Project", json!({}))
        .given("one", "Keystone::Role", json!({}))
        .given("two", "Keystone::Role", json!({}))
        .given("user", "Keystone::User", json!({}))
        .create(json!({"user": "<user>", "roles": [on_project("<one>")]}), json!({"role_assignments": [{"role": {"id": "<one>"}}]}))
        .update(json!({"roles": [on_project("<two>")]}), json!({"role_assignments": [{"role": {"id": "<two>"}}]}))
        .deleted(json!({"role_assignments": []}));

    group_role_assignment: row("OS::Keystone::GroupRoleAssignment", "role_assignments?scope.project.id=<project>")
        .given("project", "Keystone::Project", json!({}))
        .given("one", "Keystone::Group", json!({"name": "<unique>"}))
        .given("two", "Keystone::Group", json!({}))
        .create(json!({"group": "<unique>", "roles": [on_project("reader")]}), json!({"role_assignments": [{"group": {"id": "<one>"}}]}))
        .update(json!({"group": "<two>"}), json!({"role_assignments": [{"group": {"id": "<two>"}}]}))
        .deleted(json!({"role_assignments": []}));

    service: row("OS::Keystone::Service", "services/<id>")
        .create(json!({"name": "<unique>", "type": "example", "enabled": false}), json!({"service": {"type": "example", "description": ""}}))
        .update(json!({"description": "mine"}), json!({"service": {"description": "mine", "enabled": false}}));

    endpoint: row("OS::Keystone::Endpoint", "endpoints?service_id=<service>")
        .given("service", "Keystone::Service", json!({"name": "<unique>", "type": "example", "enabled": false}))
        .create(
            json!({"name": "<unique>", "service": "<unique>", "region": "RegionOne", "interface": "public", "url": "http://127.0.0.1:9/a"}),
            json!({"endpoints": [{"id": "<id>", "name": "<unique>", "region_id": "RegionOne"}]}),
        )
        .update(json!({"interface": "admin", "url": "http://127.0.0.1:9/b"}), json!({"endpoints": [{"interface": "admin", "url": "http://127.0.0.1:9/b"}]}))
        .deleted(json!({"endpoints": []}));

    region: row("OS::Keystone::Region", "regions/<id>")
        .given("parent", "Keystone::Region", json!({}))
        .create(json!({"id": "<unique>", "parent_region": "<parent>"}), json!({"region": {"id": "<unique>", "parent_region_id": "<parent>", "description": ""}}))
        .update(json!({"parent_region": null, "description": "mine"}), json!({"region": {"parent_region_id": null, "description": "mine"}}));
}
