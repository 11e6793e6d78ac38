//! The values that a row can have, one at a time and by the column.

use diesel::{
    QueryResult,
    backend::Backend,
    mysql::Mysql,
    pg::Pg,
    query_builder::AstPass,
    sql_types::{Array, BigInt, Binary, Bool, Nullable, Text},
    sqlite::Sqlite,
};

/// Binds one of a column's values.
pub(crate) trait Bind<DB: Backend> {
    fn bind<'b>(&'b self, row: usize, out: AstPass<'_, 'b, DB>) -> QueryResult<()>;
}

macro_rules! values {
    ($($variant:ident($rust:ty): $sql:ty,)*) => {
        pub(crate) enum Value {
            $($variant($rust),)*
        }

        $(impl From<$rust> for Value {
            fn from(value: $rust) -> Self {
                Self::$variant(value)
            }
        })*

        /// The values that some rows have in one column.
        pub(crate) enum Values {
            $($variant(Vec<$rust>),)*
        }

        impl Values {
            /// An empty column for so many values of this kind.
            pub(super) fn like(value: &Value, room: usize) -> Self {
                match value {
                    $(Value::$variant(_) => Self::$variant(Vec::with_capacity(room)),)*
                }
            }

            pub(super) fn push(&mut self, value: Value) {
                match (self, value) {
                    $((Self::$variant(all), Value::$variant(value)) => all.push(value),)*
                    _ => unreachable!("the rows of a statement are made by one function"),
                }
            }

            /// Binds them all, as one array.
            pub(super) fn bind_all<'b>(&'b self, mut out: AstPass<'_, 'b, Pg>) -> QueryResult<()> {
                match self {
                    $(Self::$variant(all) => out.push_bind_param::<Array<$sql>, _>(all),)*
                }
            }
        }

        values!(Sqlite; $($variant: $sql,)*);
        values!(Pg; $($variant: $sql,)*);
        values!(Mysql; $($variant: $sql,)*);
    };
    ($db:ty; $($variant:ident: $sql:ty,)*) => {
        impl Bind<$db> for Values {
            fn bind<'b>(&'b self, row: usize, mut out: AstPass<'_, 'b, $db>) -> QueryResult<()> {
                match self {
                    $(Self::$variant(all) => out.push_bind_param::<$sql, _>(&all[row]),)*
                }
            }
        }
    };
}

values! {
    Flag(bool): Bool,
    Word(&'static str): Text,
    Name(String): Text,
    Number(i64): BigInt,
    MaybeNumber(Option<i64>): Nullable<BigInt>,
    Id([u8; 16]): Binary,
    MaybeId(Option<[u8; 16]>): Nullable<Binary>,
    Bytes(Vec<u8>): Binary,
    MaybeBytes(Option<Vec<u8>>): Nullable<Binary>,
}
