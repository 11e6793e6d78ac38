//! The gRPC services and their generated types.
//!
//! The `.proto` files under `settle/` are the interface, and are documented there.

mod redact;

/// The public `Orchestration` service.
#[allow(missing_docs, reason = "the generator leaves its own modules undocumented")]
pub mod v1 {
    tonic::include_proto!("settle.v1");
}

/// The `Worker` service, between the processes of one deployment.
pub mod worker {
    /// Its first version.
    #[allow(missing_docs, reason = "the generator leaves its own modules undocumented")]
    pub mod v1 {
        tonic::include_proto!("settle.worker.v1");
    }
}

/// Both services and their imports as an encoded `FileDescriptorSet`, for reflection.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
