//! The `settle` binary as its users meet it: on the command line, and over gRPC.

#![allow(clippy::unwrap_used, reason = "the helpers of tests may panic as tests do")]

mod admin;
mod audit;
mod authoring;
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
mod metrics;
mod mistakes;
mod neutron;
mod notifications;
mod paging;
mod pipelines;
mod policy;
mod proxy;
mod rest;
mod sandbox;
mod servers;
mod settings;
mod site;
mod stacks;
mod templates;
mod tenants;
mod tls;
