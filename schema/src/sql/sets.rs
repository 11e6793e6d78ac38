//! Statements over sets of rows.
//!
//! A set is cut into chunks of at most [`CHUNK`] rows. The text of a statement depends on the size
//! of its chunk, so only tiny and full chunks stay prepared: those are the frequent ones, and
//! they bound each connection's cache.

use diesel::{
    AppearsOnTable, Column, Expression, QueryResult,
    expression::{AsExpression, ValidGrouping, is_aggregate},
    query_builder::{AstPass, QueryFragment},
    serialize::ToSql,
    sql_types::{Binary, Bool, SingleValue},
};

use super::{
    Statement,
    cell::Cell,
    dialect::{Dialect, Speaks},
};

/// The most rows in one statement. Their values are far fewer than any backend allows.
pub(crate) const CHUNK: usize = 256;

fn stays_prepared(rows: usize) -> bool {
    rows <= 4 || rows == CHUNK
}

/// Conditions that between them match the rows whose column has one of the values.
pub(crate) fn among<C: Column<SqlType = Binary> + Copy + Send>(
    column: C,
    values: Vec<Vec<u8>>,
) -> impl Iterator<Item = Among<C>> {
    let mut values = values.into_iter();
    std::iter::from_fn(move || {
        let values: Vec<_> = values.by_ref().take(CHUNK).collect();
        (!values.is_empty()).then_some(Among { column, values })
    })
}

/// `column IN (values)`.
pub(crate) struct Among<C> {
    column: C,
    values: Vec<Vec<u8>>,
}

impl<C> Expression for Among<C> {
    type SqlType = Bool;
}

impl<C: AppearsOnTable<From>, From> AppearsOnTable<From> for Among<C> {}

impl<C> ValidGrouping<()> for Among<C> {
    type IsAggregate = is_aggregate::No;
}

impl<C: QueryFragment<DB>, DB: Speaks> QueryFragment<DB> for Among<C>
where
    Vec<u8>: ToSql<Binary, DB>,
{
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        if !stays_prepared(self.values.len()) {
            out.unsafe_to_cache_prepared();
        }
        self.column.walk_ast(out.reborrow())?;
        for (at, value) in self.values.iter().enumerate() {
            out.push_sql(if at == 0 { " IN (" } else { ", " });
            out.push_bind_param::<Binary, _>(value)?;
        }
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

struct Field {
    column: &'static str,
    value: Cell,
    changes: bool,
}

impl Row {
    /// Adds a value that is set for good when the row is inserted, so updates spare its indexes.
    pub(crate) fn fixed<C, V>(self, _: C, value: V) -> Self
    where
        C: Column<SqlType: SingleValue>,
        V: AsExpression<C::SqlType> + Into<Cell>,
    {
        self.with(Field { column: C::NAME, value: value.into(), changes: false })
    }

    /// Adds a value that an update replaces.
    pub(crate) fn set<C, V>(self, _: C, value: V) -> Self
    where
        C: Column<SqlType: SingleValue>,
        V: AsExpression<C::SqlType> + Into<Cell>,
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
    /// The one way to update many rows at once that is quick on every backend. On MariaDB it is
    /// safe only for rows that can collide on no unique index but their key.
    Upsert,
    /// For a single row.
    Update,
}

/// Writes rows that all have the same columns. There must be at least one.
pub(crate) fn write(table: &'static str, mode: Mode, rows: Vec<Row>) -> Statement {
    Statement { inserts_into: Some(table), ..Statement::new(Write { table, mode, rows }) }
}

struct Write {
    table: &'static str,
    mode: Mode,
    rows: Vec<Row>,
}

impl<DB: Speaks> QueryFragment<DB> for Write
where
    Cell: QueryFragment<DB>,
{
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        if !stays_prepared(self.rows.len()) {
            out.unsafe_to_cache_prepared();
        }
        let cells = &self.rows[0].cells;
        let key = &cells[0];
        let changing = cells.iter().filter(|cell| cell.changes).enumerate();

        if self.mode == Mode::Update {
            out.push_sql("UPDATE ");
            out.push_sql(self.table);
            let assignments =
                changing.map(|(at, cell)| (if at == 0 { " SET " } else { ", " }, cell));
            for (lead, cell) in assignments.chain([(" WHERE ", key)]) {
                out.push_sql(lead);
                out.push_sql(cell.column);
                out.push_sql(" = ");
                cell.value.walk_ast(out.reborrow())?;
            }
            return Ok(());
        }

        // An error ends the transaction, so SQLite need keep no journal to undo the one statement.
        let is_plain = DB::DIALECT == Dialect::Sqlite && self.mode == Mode::Insert;
        out.push_sql(if is_plain { "INSERT OR FAIL INTO " } else { "INSERT INTO " });
        out.push_sql(self.table);
        for (at, cell) in cells.iter().enumerate() {
            out.push_sql(if at == 0 { " (" } else { ", " });
            out.push_sql(cell.column);
        }
        for (at, row) in self.rows.iter().enumerate() {
            out.push_sql(if at == 0 { ") VALUES " } else { ", " });
            for (at, cell) in row.cells.iter().enumerate() {
                out.push_sql(if at == 0 { "(" } else { ", " });
                cell.value.walk_ast(out.reborrow())?;
            }
            out.push_sql(")");
        }
        if self.mode == Mode::Upsert {
            out.push_sql(&DB::DIALECT.on_conflict(key.column));
            for (at, cell) in changing {
                out.push_sql(if at == 0 { "" } else { ", " });
                out.push_sql(&DB::DIALECT.take_new(cell.column));
            }
        }
        Ok(())
    }
}
