//! Calling a plug-in over gRPC.

pub(crate) mod messages;

use std::path::Path;

use prost::Message;
use settle_resources::Failure;
use tonic::client::Grpc;
use tonic::codegen::http::uri::PathAndQuery;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Status};
use tonic_prost::ProstCodec;

use messages::{Diagnostic, Empty, PathStep};

/// The largest answer. The schemas of the largest plug-ins take a tenth of it.
const MAX_ANSWER_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protocol {
    V5,
    V6,
}

/// A method, by its names in protocols 5 and 6.
#[derive(Clone, Copy)]
pub(crate) struct Method(&'static str, &'static str);

impl Method {
    pub(crate) const SCHEMAS: Self = Self("GetSchema", "GetProviderSchema");
    pub(crate) const VALIDATE_CONFIGURATION: Self =
        Self("PrepareProviderConfig", "ValidateProviderConfig");
    pub(crate) const CONFIGURE: Self = Self("Configure", "ConfigureProvider");
    pub(crate) const VALIDATE: Self = Self("ValidateResourceTypeConfig", "ValidateResourceConfig");
    pub(crate) const VALIDATE_DATA: Self =
        Self("ValidateDataSourceConfig", "ValidateDataResourceConfig");
    pub(crate) const STOP: Self = Self("Stop", "StopProvider");
    pub(crate) const UPGRADE: Self = Self::both("UpgradeResourceState");
    pub(crate) const READ: Self = Self::both("ReadResource");
    pub(crate) const READ_DATA: Self = Self::both("ReadDataSource");
    pub(crate) const PLAN: Self = Self::both("PlanResourceChange");
    pub(crate) const APPLY: Self = Self::both("ApplyResourceChange");
    pub(crate) const IMPORT: Self = Self::both("ImportResourceState");

    const fn both(name: &'static str) -> Self {
        Self(name, name)
    }
}

#[derive(Clone)]
pub(crate) struct Client {
    grpc: Grpc<Channel>,
    pub(crate) protocol: Protocol,
}

impl Client {
    pub(crate) async fn connect(socket: &Path, protocol: Protocol) -> Result<Self, String> {
        let endpoint = Endpoint::from_shared(format!("unix://{}", socket.display()));
        let channel = async { endpoint?.connect().await };
        let channel = channel.await.map_err(|_| "its socket takes no connection")?;
        Ok(Self { grpc: Grpc::new(channel).max_decoding_message_size(MAX_ANSWER_BYTES), protocol })
    }

    pub(crate) async fn call<Q, A>(&self, method: Method, request: Q) -> Result<A, Status>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        let path = match self.protocol {
            Protocol::V5 => format!("/tfplugin5.Provider/{}", method.0),
            Protocol::V6 => format!("/tfplugin6.Provider/{}", method.1),
        };
        let path = PathAndQuery::try_from(path).map_err(|it| Status::from_error(it.into()))?;
        let mut grpc = self.ready().await?;
        Ok(grpc.unary(Request::new(request), path, ProstCodec::default()).await?.into_inner())
    }

    /// Discards what the plug-in prints. It blocks once nobody has read a few kilobytes of that.
    pub(crate) async fn discard_output(self) -> Result<(), Status> {
        let path = PathAndQuery::from_static("/plugin.GRPCStdio/StreamStdio");
        let (mut grpc, codec) = (self.ready().await?, ProstCodec::<Empty, Empty>::default());
        let mut output = grpc.server_streaming(Request::new(Empty {}), path, codec).await?;
        while output.get_mut().message().await?.is_some() {}
        Ok(())
    }

    async fn ready(&self) -> Result<Grpc<Channel>, Status> {
        let mut grpc = self.grpc.clone();
        grpc.ready().await.map_err(|it| Status::from_error(it.into()))?;
        Ok(grpc)
    }
}

/// Fails with the errors among a plug-in's diagnostics.
pub(crate) fn check(diagnostics: &[Diagnostic]) -> Result<(), Failure> {
    const WARNING: i32 = 2;
    let words = |it: &Diagnostic| {
        let place = it.path.keys().join(".");
        let parts = [&place, &it.summary, &it.detail].map(|it| it.trim());
        let text = Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join(": ");
        Vec::from_iter(text.split_whitespace()).join(" ")
    };
    let errors = Vec::from_iter(diagnostics.iter().filter(|it| it.severity != WARNING).map(words));
    if errors.is_empty() { Ok(()) } else { Err(Failure::new("ProviderError", errors.join("; "))) }
}

impl messages::Path {
    pub(crate) fn keys(&self) -> Vec<String> {
        let key = |it: &PathStep| {
            it.name.clone().or(it.key.clone()).or(it.index.map(|index| index.to_string()))
        };
        self.steps.iter().map_while(key).collect()
    }
}

impl From<Vec<u8>> for messages::Packed {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes }
    }
}
