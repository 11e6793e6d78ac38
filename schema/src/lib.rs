//! The stored records, and all the SQL.

mod model;

pub use model::*;
