//! Compiles the protos with protox, so that the build needs no `protoc`.

use std::{env, error::Error, fs, path::PathBuf};

use prost::Message;

const SERVICES: [&str; 2] = ["settle/v1/orchestration.proto", "settle/worker/v1/worker.proto"];

/// The messages that may hold secrets. `src/redact.rs` gives them their `Debug`.
const SECRET: [&str; 7] = [
    ".settle.v1.ApplicationCredentialLogin",
    ".settle.v1.Credentials",
    ".settle.v1.Definition",
    ".settle.v1.Document",
    ".settle.v1.PasswordLogin",
    ".settle.v1.SoftwareConfig",
    ".settle.v1.SoftwareDeployment",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=settle");
    let descriptors = protox::compile(SERVICES, ["."])?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), descriptors.encode_to_vec())?;
    // Sorted maps make a repeated request the same request, whatever order its sender chose.
    tonic_prost_build::configure().btree_map(".").skip_debug(SECRET).compile_fds(descriptors)?;
    Ok(())
}
