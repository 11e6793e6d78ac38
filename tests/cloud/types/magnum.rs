//! The rows of Magnum's types.

use serde_json::json;

use super::row::Row;

fn row(kind: &'static str, path: &'static str) -> Row {
    Row::new(kind, "container-infra", path)
}

fn settings() -> serde_json::Value {
    json!({"name": "<unique>", "coe": "kubernetes", "image": "fedora-coreos", "external_network": "public", "flavor": "m1.tiny", "master_flavor": "m1.tiny", "docker_storage_driver": "overlay", "labels": {"a": 1}})
}

rows! {
    cluster_template: row("OS::Magnum::ClusterTemplate", "clustertemplates/<id>")
        .create(settings(), json!({"name": "<unique>", "coe": "kubernetes", "labels": {"a": "1"}}));

    cluster: row("OS::Magnum::Cluster", "clusters/<id>")
        .given("template", "Magnum::ClusterTemplate", settings())
        .create(
            json!({"name": "mine", "cluster_template": "<unique>"}),
            json!({"name": "mine", "cluster_template_id": "<template>", "labels": {"a": "1"}, "status": "CREATE_COMPLETE"}),
        )
        .update(json!({"node_count": 2}), json!({"node_count": 2, "status": "UPDATE_COMPLETE"}));
}
