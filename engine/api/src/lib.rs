//! The front doors to the operations.
