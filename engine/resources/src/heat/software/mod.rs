//! Software configs, their deployments, and the server that is only a target for them.

mod config;
mod deployed_server;
mod deployment;
mod derive;
mod explain;
mod forms;
mod group;

use std::sync::Arc;

use crate::Provider;

pub(super) fn types() -> Vec<Arc<dyn Provider>> {
    vec![
        Arc::new(config::ConfigResource::new(forms::Form::Script)),
        Arc::new(config::ConfigResource::new(forms::Form::Structured)),
        Arc::new(config::ConfigResource::new(forms::Form::Cloud)),
        Arc::new(config::ConfigResource::new(forms::Form::Multipart)),
        Arc::new(config::ConfigResource::new(forms::Form::Component)),
        Arc::new(deployment::Deployer::new(false)),
        Arc::new(deployment::Deployer::new(true)),
        Arc::new(group::DeploymentGroup::new(false)),
        Arc::new(group::DeploymentGroup::new(true)),
        Arc::new(deployed_server::DeployedServer::new()),
    ]
}
