//! The values that a row can have, in a form that costs no allocation of its own.

use diesel::{
    QueryResult,
    mysql::Mysql,
    pg::Pg,
    query_builder::{AstPass, QueryFragment},
    sql_types::{BigInt, Binary, Bool, Nullable, Text},
    sqlite::Sqlite,
};

macro_rules! values {
    ($($variant:ident($rust:ty): $sql:ty,)*) => {
        /// A value to bind.
        pub(crate) enum Cell {
            $($variant($rust),)*
        }

        $(impl From<$rust> for Cell {
            fn from(value: $rust) -> Self {
                Self::$variant(value)
            }
        })*

        values!(Sqlite; $($variant: $sql,)*);
        values!(Pg; $($variant: $sql,)*);
        values!(Mysql; $($variant: $sql,)*);
    };
    ($backend:ty; $($variant:ident: $sql:ty,)*) => {
        impl QueryFragment<$backend> for Cell {
            fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, $backend>) -> QueryResult<()> {
                match self {
                    $(Self::$variant(value) => out.push_bind_param::<$sql, _>(value),)*
                }
            }
        }
    };
}

values! {
    Flag(bool): Bool,
    Word(&'static str): Text,
    Number(i64): BigInt,
    MaybeNumber(Option<i64>): Nullable<BigInt>,
    Id([u8; 16]): Binary,
    MaybeId(Option<[u8; 16]>): Nullable<Binary>,
    Bytes(Vec<u8>): Binary,
    MaybeBytes(Option<Vec<u8>>): Nullable<Binary>,
}
