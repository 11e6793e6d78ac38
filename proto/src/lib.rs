//! The gRPC services and their generated types.
