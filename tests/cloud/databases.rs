//! What the rows cannot show of Trove's types.

use reqwest::Method;
use serde_json::{Value, json};

use crate::hand_overs::up;
use crate::project::{Project, text};
use crate::stack::Stack;
use crate::update::{id, resource, template, with_ids};

fn instance(size: u64, databases: &[&str], host: &str) -> Value {
    let user =
        json!({"name": "clerk", "password": "hunter2", "host": host, "databases": databases});
    let databases = Vec::from_iter(databases.iter().map(|name| json!({"name": name})));
    let properties = json!({"flavor": "m1.tiny", "size": size, "datastore_type": "mysql", "networks": [{"network": id("net")}], "databases": databases, "users": [user]});
    template(json!({
        "db": resource("Trove::Instance", properties),
        "router": resource("Neutron::Router", json!({})),
        "way": resource("Neutron::RouterInterface", json!({"router": id("router"), "subnet": id("subnet")})),
    }))
}

#[tokio::test]
async fn only_a_database_that_left_the_template_is_dropped_and_the_plan_says_so() {
    let project = Project::create().await;
    let (stack, user) = (Stack::new(&project), &project.member);
    let path =
        format!("instances/{}", text(&up(&stack, instance(2, &["shop", "blog"], "%")).await["db"]));
    let (databases, users) = (format!("{path}/databases"), format!("{path}/users"));
    user.call(Method::POST, "database", &databases, json!({"databases": [{"name": "theirs"}]}))
        .await;

    stack
        .plan(&with_ids(instance(1, &["shop", "blog"], "%")), &[])
        .await
        .assert_error(2, "cannot shrink");
    let next = || instance(2, &["shop", "wiki"], "10.9.0.5");
    let plan = stack.plan(&with_ids(next()), &[]).await.printed.to_string();
    assert!(plan.contains("it drops the database blog") && !plan.contains("hunter2"), "{plan}");
    up(&stack, next()).await;
    let names = |list: &Value| {
        std::collections::BTreeSet::from_iter(
            list.as_array().unwrap().iter().map(|it| text(&it["name"])),
        )
    };
    let held = user.get("database", &databases).await;
    assert_eq!(Vec::from_iter(names(&held["databases"])), ["shop", "theirs", "wiki"]);
    let [clerk] = &user.get("database", &users).await["users"].as_array().unwrap().clone()[..]
    else {
        panic!("not one user")
    };
    assert_eq!(clerk["host"], "10.9.0.5");
    assert_eq!(Vec::from_iter(names(&clerk["databases"])), ["shop", "wiki"]);

    user.call(Method::DELETE, "database", &format!("{databases}/wiki"), Value::Null).await;
    assert_eq!(stack.says("drift demo").await.0, Some(1));
    stack.up(&with_ids(next()), &["--repair"]).await.outputs();
    assert_eq!(stack.says("drift demo").await.0, Some(0));

    let mut both = next();
    both["resources"]["copy"] = resource(
        "Trove::Instance",
        json!({"replica_of": id("db"), "flavor": "m1.small", "size": 2, "networks": [{"network": id("net")}]}),
    );
    let copy =
        user.get("database", &format!("instances/{}", text(&up(&stack, both).await["copy"]))).await;
    assert!(path.ends_with(&text(&copy["instance"]["replica_of"]["id"])), "{copy}");
    assert_eq!(stack.says("drift demo").await.0, Some(0));
    stack.down(project).await;
}
