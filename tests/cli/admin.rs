//! What an admin can do in other people's projects.

use serde_json::Value;

use crate::{sandbox::until, templates::NETWORK, tenants::Tenants};

const CONTAINER: &str = "\
heat_template_version: 2021-04-16
resources:
  box: {type: OS::Swift::Container}
";

#[tokio::test]
async fn only_an_admin_lists_every_project() {
    let it = Tenants::start("").await;
    it.create("ann", "chain.yaml").await;
    it.create("eve", "chain.yaml").await;
    let all = it.json("root", "list --all-projects").await;
    assert_eq!([&all[0]["project"], &all[1]["project"]], ["blue", "red"]);
    let table = it.run("root", "list --all-projects").await.exits(0).stdout;
    assert!(table.contains("PROJECT") && table.contains("blue"), "{table}");
    assert_eq!(it.json("root", "list").await, Value::Array(Vec::new()));
    it.run("ann", "list --all-projects").await.exits(2).saying("needs the admin role");
}

#[tokio::test]
async fn an_admin_deletes_the_stack_of_a_user_who_has_left() {
    let it = Tenants::start("").await;
    it.sandbox.write("net.yaml", NETWORK);
    let (anns, eves) = (it.create("ann", "net.yaml").await, it.create("eve", "net.yaml").await);
    assert_eq!((it.cloud.neutron.ids().len(), it.cloud.state().trusts.len()), (2, 2));
    it.cloud.state().gone.extend(["ann", "eve"]);

    // Only a delete may run with the admin's token: an update would make objects in their project.
    let refused = it.rest("root", &format!("PATCH {anns}"), serde_json::json!({})).await.is(400);
    assert!(refused.body.to_string().contains("trust no longer works"), "{refused:?}");
    it.rest("bob", &format!("DELETE {eves}"), Value::Null).await.is(404);

    it.rest("root", &format!("DELETE {anns}"), Value::Null).await.is(204);
    it.settles(&anns, "DELETE_COMPLETE").await;
    it.run("root", "down net --project blue").await.exits(0);
    assert_eq!(it.cloud.neutron.ids(), [""; 0]);
    until(async || it.cloud.state().trusts.is_empty()).await;
}

#[tokio::test]
async fn an_abandonment_that_is_refused_leaves_no_masked_export() {
    let it = Tenants::start("").await;
    it.sandbox.write("net.yaml", NETWORK);
    it.create("ann", "net.yaml").await;
    it.cloud.state().gone.insert("ann");
    it.run("root", "abandon net net.json --project red").await.exits(2).saying("trust");
    assert!(!it.sandbox.path("net.json").exists());
}

#[tokio::test]
async fn the_export_of_another_project_is_not_adopted() {
    let it = Tenants::start("").await;
    it.sandbox.write("net.yaml", NETWORK);
    it.create("ann", "net.yaml").await;
    let mut export = it.run("ann", "export net").await.exits(0).json();
    export["project_id"] = "6f70656e737461636b20342065766572".into();
    it.sandbox.write("net.json", export.to_string());
    it.run("eve", "adopt copy net.json").await.exits(2).saying("your login is for blue");
    it.run("eve", "show copy").await.exits(2);
}

#[tokio::test]
async fn an_admins_token_deletes_nothing_that_an_export_has_named() {
    let it = Tenants::start("").await;
    it.sandbox.write("net.yaml", NETWORK);
    it.create("ann", "net.yaml").await;
    it.sandbox.write("net.json", it.run("ann", "export net").await.exits(0).stdout);
    it.run("eve", "adopt copy net.json").await.exits(0);
    it.run("eve", "up net.yaml --name copy").await.exits(0);
    it.cloud.state().gone.insert("eve");
    it.run("root", "down copy --project blue").await.exits(2).saying("Give yourself a role");
    assert_eq!(it.cloud.neutron.ids().len(), 1);
}

#[tokio::test]
async fn an_object_that_an_admin_cannot_see_from_outside_is_not_forgotten() {
    let it = Tenants::start("").await;
    it.sandbox.write("box.yaml", CONTAINER);
    let stack = it.create("ann", "box.yaml").await;
    it.cloud.state().gone.insert("ann");
    let down = format!("down {}", stack.rsplit('/').next().unwrap());
    it.run("root", &down).await.exits(2).saying("Give yourself a role in project red");
    assert_eq!(it.cloud.state().containers.len(), 1);
    it.run("ruth", &down).await.exits(0);
    assert!(it.cloud.state().containers.is_empty());
}
