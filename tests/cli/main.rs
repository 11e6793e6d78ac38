//! The `settle` binary as its users meet it: on the command line, and over gRPC.

#![allow(clippy::unwrap_used, reason = "the helpers of tests may panic as tests do")]

mod cloud;
mod cluster;
mod destruction;
mod files;
mod grpc;
mod insight;
mod interruptions;
mod keys;
mod lifecycle;
mod login;
mod manual;
mod mistakes;
mod neutron;
mod paging;
mod proxy;
mod rest;
mod sandbox;
mod servers;
mod settings;
mod stacks;
mod templates;
mod tls;
