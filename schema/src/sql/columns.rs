//! The values that rows are read into.

use tokio_postgres::{Error, Row};

/// The values of one row, or one of them.
pub(crate) trait Columns: Sized {
    /// How many bytes of text and data they hold.
    fn bytes(&self) -> usize;

    /// Reads them from a row that has not come through diesel, beginning at this column.
    fn read(row: &Row, first: usize) -> Result<Self, Error>;
}

macro_rules! single {
    ($($kind:ty: $bytes:expr;)*) => {$(
        impl Columns for $kind {
            fn bytes(&self) -> usize {
                let bytes: fn(&Self) -> usize = $bytes;
                bytes(self)
            }

            fn read(row: &Row, first: usize) -> Result<Self, Error> {
                row.try_get(first)
            }
        }
    )*};
}

single! {
    i64: |_| 0;
    Option<i64>: |_| 0;
    String: String::len;
    Option<String>: |it| it.as_ref().map_or(0, String::len);
    Vec<u8>: Vec::len;
    Option<Vec<u8>>: |it| it.as_ref().map_or(0, Vec::len);
}

macro_rules! several {
    ($($kind:ident $at:tt),*) => {
        impl<$($kind: Columns),*> Columns for ($($kind,)*) {
            fn bytes(&self) -> usize {
                0 $(+ self.$at.bytes())*
            }

            fn read(row: &Row, first: usize) -> Result<Self, Error> {
                Ok(($($kind::read(row, first + $at)?,)*))
            }
        }
    };
}

several!(A 0, B 1);
several!(A 0, B 1, C 2);
several!(A 0, B 1, C 2, D 3);
several!(A 0, B 1, C 2, D 3, E 4);
