//! The stored records, and all the SQL.
