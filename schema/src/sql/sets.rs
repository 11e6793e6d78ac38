//! Statements over sets of rows.
//!
//! A set is cut into chunks of at most [`CHUNK`] rows. PostgreSQL takes all but the tiny ones as
//! arrays. Elsewhere the text of a statement depends on the size of its chunk, so only tiny and
//! full chunks stay prepared: those are the frequent ones, and they bound each connection's cache.

use diesel::{
    AppearsOnTable, Column, Expression, QueryResult,
    expression::{AsExpression, ValidGrouping, is_aggregate},
    mysql::Mysql,
    pg::Pg,
    query_builder::{AstPass, QueryFragment},
    sql_types::{Binary, Bool, SingleValue},
    sqlite::Sqlite,
};

use super::{
    Statement,
    dialect::{Dialect, HasDialect},
    values::{Bind, Value, Values},
};

/// The most rows in one statement. Their values are far fewer than any backend allows.
pub(crate) const CHUNK: usize = 256;

/// The most rows in a tiny chunk.
const TINY: usize = 4;

/// Has a statement list its values, or on PostgreSQL take many as arrays.
macro_rules! as_list_or_arrays {
    (<$($c:ident)?> $statement:ty) => {
        as_list_or_arrays!(Sqlite, listed, <$($c)?> $statement);
        as_list_or_arrays!(Mysql, listed, <$($c)?> $statement);
        as_list_or_arrays!(Pg, in_arrays, <$($c)?> $statement);
    };
    ($db:ty, $many:ident, <$($c:ident)?> $statement:ty) => {
        impl<$($c: QueryFragment<$db>)?> QueryFragment<$db> for $statement {
            fn walk_ast<'b>(&'b self, out: AstPass<'_, 'b, $db>) -> QueryResult<()> {
                if self.rows <= TINY { self.listed(out) } else { self.$many(out) }
            }
        }
    };
}

as_list_or_arrays!(<C> Among<C>);
as_list_or_arrays!(<> Write);

fn stays_prepared(rows: usize) -> bool {
    rows <= TINY || rows == CHUNK
}

/// Conditions that between them match the rows whose column has one of the values.
pub(crate) fn among<C: Column<SqlType = Binary> + Copy + Send>(
    column: C,
    values: Vec<Vec<u8>>,
) -> impl Iterator<Item = Among<C>> {
    let mut values = values.into_iter();
    std::iter::from_fn(move || {
        let values: Vec<_> = values.by_ref().take(CHUNK).collect();
        let rows = values.len();
        (rows > 0).then_some(Among { column, rows, values: Values::Bytes(values) })
    })
}

/// `column IN (values)`.
pub(crate) struct Among<C> {
    column: C,
    rows: usize,
    values: Values,
}

impl<C> Expression for Among<C> {
    type SqlType = Bool;
}

impl<C: AppearsOnTable<From>, From> AppearsOnTable<From> for Among<C> {}

impl<C> ValidGrouping<()> for Among<C> {
    type IsAggregate = is_aggregate::No;
}

impl<C> Among<C> {
    fn listed<'b, DB: HasDialect>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()>
    where
        C: QueryFragment<DB>,
        Values: Bind<DB>,
    {
        if !stays_prepared(self.rows) {
            out.unsafe_to_cache_prepared();
        }
        self.column.walk_ast(out.reborrow())?;
        for row in 0..self.rows {
            out.push_sql(if row == 0 { " IN (" } else { ", " });
            self.values.bind(row, out.reborrow())?;
        }
        out.push_sql(")");
        Ok(())
    }

    fn in_arrays<'b>(&'b self, mut out: AstPass<'_, 'b, Pg>) -> QueryResult<()>
    where
        C: QueryFragment<Pg>,
    {
        self.column.walk_ast(out.reborrow())?;
        out.push_sql(" = ANY (");
        self.values.bind_all(out.reborrow())?;
        out.push_sql(")");
        Ok(())
    }
}

/// The values of one row, beginning with its key.
pub(crate) struct Row {
    cells: Vec<Field>,
    /// Roughly what it takes to send.
    pub(crate) bytes: usize,
}

impl Default for Row {
    fn default() -> Self {
        Self { cells: Vec::with_capacity(14), bytes: 0 }
    }
}

/// A column, with one value or with many.
struct Field<V = Value> {
    column: &'static str,
    value: V,
    changes: bool,
}

impl Row {
    /// Adds a value that is set for good when the row is inserted, so updates spare its indexes.
    pub(crate) fn fixed<C, V>(self, _: C, value: V) -> Self
    where
        C: Column<SqlType: SingleValue>,
        V: AsExpression<C::SqlType> + Into<Value>,
    {
        self.with(Field { column: C::NAME, value: value.into(), changes: false })
    }

    /// Adds a value that an update replaces.
    pub(crate) fn set<C, V>(self, _: C, value: V) -> Self
    where
        C: Column<SqlType: SingleValue>,
        V: AsExpression<C::SqlType> + Into<Value>,
    {
        self.with(Field { column: C::NAME, value: value.into(), changes: true })
    }

    /// Adds the sealed body.
    pub(crate) fn body(mut self, column: impl Column<SqlType = Binary>, body: Vec<u8>) -> Self {
        self.bytes += body.len();
        self.set(column, body)
    }

    fn with(mut self, cell: Field) -> Self {
        self.cells.push(cell);
        self
    }
}

/// How rows reach their table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Insert,
    /// The one way to update many rows at once that is quick on every backend. On MySQL it is
    /// safe only for rows that can collide on no unique index but their key.
    Upsert,
    /// For a single row.
    Update,
}

/// Writes rows that all have the same columns. There must be at least one.
pub(crate) fn write(table: &'static str, mode: Mode, rows: Vec<Row>) -> Statement {
    let count = rows.len();
    let column = |cell: &Field| Field {
        column: cell.column,
        value: Values::like(&cell.value, count),
        changes: cell.changes,
    };
    let mut columns = Vec::from_iter(rows[0].cells.iter().map(column));
    for row in rows {
        columns.iter_mut().zip(row.cells).for_each(|(all, cell)| all.value.push(cell.value));
    }
    let write = Write { table, mode, rows: count, columns };
    Statement { inserts_into: Some(table), ..Statement::new(write) }
}

struct Write {
    table: &'static str,
    mode: Mode,
    rows: usize,
    /// The first is the key.
    columns: Vec<Field<Values>>,
}

impl Write {
    fn listed<'b, DB: HasDialect>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()>
    where
        Values: Bind<DB>,
    {
        if !stays_prepared(self.rows) {
            out.unsafe_to_cache_prepared();
        }
        if self.mode == Mode::Update {
            out.push_sql("UPDATE ");
            out.push_sql(self.table);
            let assignments =
                self.changing().map(|(at, it)| (if at == 0 { " SET " } else { ", " }, it));
            for (lead, field) in assignments.chain([(" WHERE ", &self.columns[0])]) {
                out.push_sql(lead);
                out.push_sql(field.column);
                out.push_sql(" = ");
                field.value.bind(0, out.reborrow())?;
            }
            return Ok(());
        }
        self.head(&mut out);
        for row in 0..self.rows {
            out.push_sql(if row == 0 { "VALUES " } else { ", " });
            for (at, field) in self.columns.iter().enumerate() {
                out.push_sql(if at == 0 { "(" } else { ", " });
                field.value.bind(row, out.reborrow())?;
            }
            out.push_sql(")");
        }
        self.tail(&mut out);
        Ok(())
    }

    fn in_arrays<'b>(&'b self, mut out: AstPass<'_, 'b, Pg>) -> QueryResult<()> {
        self.head(&mut out);
        // In a select list they advance in step, and unlike in FROM are not first copied aside.
        for (at, field) in self.columns.iter().enumerate() {
            out.push_sql(if at == 0 { "SELECT unnest(" } else { "), unnest(" });
            field.value.bind_all(out.reborrow())?;
        }
        out.push_sql(")");
        self.tail(&mut out);
        Ok(())
    }

    fn changing(&self) -> impl Iterator<Item = (usize, &Field<Values>)> {
        self.columns.iter().filter(|field| field.changes).enumerate()
    }

    fn head<DB: HasDialect>(&self, out: &mut AstPass<'_, '_, DB>) {
        // An error ends the transaction, so SQLite need keep no journal to undo the one statement.
        let is_plain = DB::DIALECT == Dialect::Sqlite && self.mode == Mode::Insert;
        out.push_sql(if is_plain { "INSERT OR FAIL INTO " } else { "INSERT INTO " });
        out.push_sql(self.table);
        for (at, field) in self.columns.iter().enumerate() {
            out.push_sql(if at == 0 { " (" } else { ", " });
            out.push_sql(field.column);
        }
        out.push_sql(") ");
    }

    fn tail<DB: HasDialect>(&self, out: &mut AstPass<'_, '_, DB>) {
        if self.mode == Mode::Upsert {
            out.push_sql(&DB::DIALECT.on_conflict(self.columns[0].column));
            for (at, field) in self.changing() {
                out.push_sql(if at == 0 { "" } else { ", " });
                out.push_sql(&DB::DIALECT.take_new(field.column));
            }
        }
    }
}
