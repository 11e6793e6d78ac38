//! Resource types, and templates compiled against them.
