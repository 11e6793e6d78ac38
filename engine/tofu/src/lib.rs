//! OpenTofu's providers as resource types.
//!
//! A provider is a program that serves gRPC on a private socket. Here it is called a *plug-in*,
//! since a [`Provider`](settle_resources::Provider) is what carries out one type. Each of its
//! schemas becomes a descriptor, and its own plan decides what a change does to an object.
//!
//! Nothing starts, and no folder is read, until a type of a plug-in is asked for.

mod address;
mod configuration;
mod data_source;
mod folder;
mod missing;
mod place;
mod plugin;
mod plugins;
mod pool;
mod process;
mod protocol;
mod resource;
mod schema;
mod session;
mod state;
mod value;

pub use plugins::Providers;
