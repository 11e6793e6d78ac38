//! The RPCs of every service, each with a request that is built from its descriptor.

use prost::Message;
use prost::bytes::{Buf, BufMut};
use prost_types::{DescriptorProto, FileDescriptorSet};
use settle_proto::{FILE_DESCRIPTOR_SET, v1};
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::transport::Channel;
use tonic::{Code, Request, Status, client::Grpc};

use super::{Call, Kind, Outcome, SERVER, Target, Wire, template};

const READING_VERBS: [&str; 8] =
    ["Detect", "Explain", "Export", "Get", "List", "Watch", "Validate", "PreviewCreate"];
const ALL_PROJECTS: &str = "all_projects";

#[derive(Clone)]
pub(super) struct Rpc {
    path: String,
    request: DescriptorProto,
    /// The number of the field that `request` goes in, where one RPC takes another's request.
    inside: Option<i32>,
    all_projects: bool,
}

pub(super) fn calls() -> Vec<Call> {
    let files = FileDescriptorSet::decode(FILE_DESCRIPTOR_SET).unwrap().file;
    let message = |path: &str| {
        let mut messages = files.iter().flat_map(|file| &file.message_type);
        messages.find(|message| Some(message.name()) == path.rsplit('.').next()).unwrap().clone()
    };
    let services = files.iter().flat_map(|file| file.service.iter().map(move |it| (file, it)));
    let mut calls = Vec::new();
    for (file, service) in services {
        for method in &service.method {
            let (name, outer) = (method.name(), message(method.input_type()));
            let inner = outer.field.iter().find(|field| field.type_name().ends_with("Request"));
            let rpc = Rpc {
                path: format!("/{}.{}/{name}", file.package(), service.name()),
                request: inner.map_or_else(|| outer.clone(), |field| message(field.type_name())),
                inside: inner.map(|field| field.number()),
                all_projects: false,
            };
            if rpc.has(ALL_PROJECTS) {
                calls.push(Rpc { all_projects: true, ..rpc.clone() }.into_call(Kind::ForAdmins));
            }
            calls.push(rpc.into_call(match name {
                _ if service.name() == "Worker" => Kind::ForWorkers,
                "ListWorkers" => Kind::ForAdmins,
                _ if READING_VERBS.iter().any(|verb| name.starts_with(verb)) => Kind::Reads,
                _ => Kind::Changes,
            }));
        }
    }
    assert!(calls.len() > 20, "the descriptors were misread");
    calls
}

impl Rpc {
    fn has(&self, field: &str) -> bool {
        self.request.field.iter().any(|each| each.name() == field)
    }

    fn into_call(self, kind: Kind) -> Call {
        let (scoped, aimed) =
            (self.has("project"), ["stack", "id", "deployment"].iter().any(|it| self.has(it)));
        Call { name: self.path.clone(), kind, scoped, aimed, wire: Wire::Grpc(Box::new(self)) }
    }

    pub(super) async fn call(
        &self,
        url: &str,
        token: Option<&str>,
        at: &Target,
    ) -> (Outcome, String) {
        let mut request = Request::new(self.message(at));
        if let Some(token) = token {
            request.metadata_mut().insert("x-auth-token", token.parse().unwrap());
        }
        let channel = Channel::from_shared(url.to_owned()).unwrap().connect().await.unwrap();
        let mut client = Grpc::new(channel);
        client.ready().await.unwrap();
        // On the wire, a unary reply is a stream of one.
        let first = async {
            let replies = client.server_streaming(request, self.path.parse().unwrap(), Raw).await?;
            replies.into_inner().message().await
        };
        match first.await {
            Ok(reply) => {
                (Outcome::Served, String::from_utf8_lossy(&reply.unwrap_or_default()).into())
            }
            Err(status) => {
                let outcome = match status.code() {
                    Code::Unauthenticated => Outcome::Unauthenticated,
                    Code::PermissionDenied => Outcome::Forbidden,
                    Code::NotFound => Outcome::NotFound,
                    // It has passed the guard, and the request has no plan.
                    Code::InvalidArgument if self.has("saved_plan") => Outcome::NotSupported,
                    _ => Outcome::Other,
                };
                (outcome, format!("{status:?}"))
            }
        }
    }

    fn message(&self, at: &Target) -> Vec<u8> {
        let mut message = Vec::new();
        for field in &self.request.field {
            let number = field.number();
            message.extend(match field.name() {
                "project" => bytes(number, &at.project),
                "stack" => bytes(number, &at.stack),
                "id" if self.path.ends_with("Config") => bytes(number, &at.config),
                "id" if self.path.ends_with("Deployment") => bytes(number, &at.deployment),
                "snapshot_id" => bytes(number, &at.snapshot),
                "id" => bytes(number, &at.event),
                "name" if self.path.ends_with("Type") => bytes(number, "OS::Heat::Value"),
                "name" if self.inside.is_some() => bytes(number, "foreseen"),
                "name" => bytes(number, "by-grpc"),
                "resource" => bytes(number, &at.resource),
                "server_id" => bytes(number, &at.server),
                "config" => bytes(number, ""),
                "deployment" => bytes(number, deployment(at).encode_to_vec()),
                "definition" => bytes(number, definition().encode_to_vec()),
                "describe" | "show_files" | "show_nested" | "unhealthy" => yes(number),
                ALL_PROJECTS if self.all_projects => yes(number),
                _ => continue,
            });
        }
        match self.inside {
            Some(number) => bytes(number, message),
            None => message,
        }
    }
}

fn definition() -> v1::Definition {
    let template = v1::Document { name: "mine.json".into(), text: template("mine").to_string() };
    v1::Definition { template: Some(template), ..Default::default() }
}

fn deployment(at: &Target) -> v1::SoftwareDeployment {
    let (id, config_id) = (at.deployment.clone(), at.config.clone());
    v1::SoftwareDeployment { id, config_id, server_id: SERVER.into(), ..Default::default() }
}

/// A field that holds text or a message.
fn bytes(number: i32, value: impl AsRef<[u8]>) -> Vec<u8> {
    let value = value.as_ref();
    [&varint((number << 3) | 2), &varint(value.len().try_into().unwrap()), value].concat()
}

/// A field that holds `true`.
fn yes(number: i32) -> Vec<u8> {
    [varint(number << 3), varint(1)].concat()
}

fn varint(number: i32) -> Vec<u8> {
    let mut encoded = Vec::new();
    prost::encode_length_delimiter(number.try_into().unwrap(), &mut encoded).unwrap();
    encoded
}

/// Passes messages through as bytes.
struct Raw;

impl Codec for Raw {
    type Encode = Vec<u8>;
    type Decode = Vec<u8>;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Raw {
    type Item = Vec<u8>;
    type Error = Status;

    fn encode(&mut self, item: Vec<u8>, into: &mut EncodeBuf<'_>) -> Result<(), Status> {
        into.put_slice(&item);
        Ok(())
    }
}

impl Decoder for Raw {
    type Item = Vec<u8>;
    type Error = Status;

    fn decode(&mut self, from: &mut DecodeBuf<'_>) -> Result<Option<Vec<u8>>, Status> {
        Ok(Some(from.copy_to_bytes(from.remaining()).to_vec()))
    }
}
