//! Software configs and deployments.

use settle_proto::v1;
use tonic::Code;

use crate::sandbox::Sandbox;

#[tokio::test]
async fn software_is_made_listed_in_pages_changed_and_deleted() {
    let sandbox = Sandbox::new().await;
    let server = sandbox.serve("serve").await;
    let mut client = server.client().await;
    let project = String::new;

    let mut made = Vec::new();
    for name in ["b", "a"] {
        let config = v1::SoftwareConfig {
            name: name.into(),
            config_json: "\"true\"".into(),
            ..Default::default()
        };
        let request = v1::CreateSoftwareConfigRequest { project: project(), config: Some(config) };
        let config = client.create_software_config(request).await.unwrap().into_inner().config;
        let (server_id, config_id) = ("vm".into(), config.unwrap().id);
        let deployment =
            Some(v1::SoftwareDeployment { server_id, config_id, ..Default::default() });
        let request = v1::CreateSoftwareDeploymentRequest { project: project(), deployment };
        made.extend(
            client.create_software_deployment(request).await.unwrap().into_inner().deployment,
        );
    }

    let mut request = v1::ListSoftwareDeploymentsRequest { page_size: 1, ..Default::default() };
    for expected in made.iter().rev() {
        let page = client.list_software_deployments(request.clone()).await.unwrap().into_inner();
        assert_eq!(page.deployments, std::slice::from_ref(expected));
        request.page_token = page.next_page_token;
    }
    assert_eq!(request.page_token, "");
    let request = v1::ListDeployedConfigsRequest { server_id: "vm".into(), ..Default::default() };
    let deployed = client.list_deployed_configs(request).await.unwrap().into_inner().configs;
    let shown = Vec::from_iter(deployed.iter().map(|it| (&*it.name, &*it.config_json)));
    assert_eq!(shown, [("a", "\"true\""), ("b", "\"true\"")]);

    let v1::SoftwareDeployment { id, config_id, .. } = made.remove(0);
    let change =
        v1::SoftwareDeployment { id: id.clone(), status: "FAILED".into(), ..Default::default() };
    let request =
        v1::UpdateSoftwareDeploymentRequest { project: project(), deployment: Some(change) };
    client.update_software_deployment(request).await.unwrap();
    let request = v1::GetSoftwareDeploymentRequest { project: project(), id: id.clone() };
    let changed =
        client.get_software_deployment(request).await.unwrap().into_inner().deployment.unwrap();
    assert_eq!((&*changed.status, &changed.config_id), ("FAILED", &config_id));

    let delete = v1::DeleteSoftwareConfigRequest { project: project(), id: config_id.clone() };
    let refusal = client.delete_software_config(delete.clone()).await.unwrap_err();
    assert_eq!(refusal.code(), Code::FailedPrecondition);
    client
        .delete_software_deployment(v1::DeleteSoftwareDeploymentRequest { project: project(), id })
        .await
        .unwrap();
    client.delete_software_config(delete).await.unwrap();
    let request = v1::GetSoftwareConfigRequest { project: project(), id: config_id };
    assert_eq!(client.get_software_config(request).await.unwrap_err().code(), Code::NotFound);
    let left = client.list_software_configs(v1::ListSoftwareConfigsRequest::default()).await;
    assert_eq!(
        Vec::from_iter(left.unwrap().into_inner().configs.into_iter().map(|it| it.name)),
        ["a"]
    );
}
