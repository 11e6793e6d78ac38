//! Queries whose shape depends on what is asked, and has too many forms for the DSL's types.
//!
//! SQL can only be a `&'static str` and a value can only be bound, so a user's text cannot become
//! SQL.

use std::marker::PhantomData;

use diesel::{
    QueryResult,
    expression::AsExpression,
    query_builder::{AstPass, Query, QueryFragment},
    sql_types::SingleValue,
};

use super::{Portable, dialect::HasDialect};

/// A query that answers with rows of the SQL types `ST`.
pub(crate) struct Composed<ST> {
    pieces: Vec<Piece>,
    row: PhantomData<fn() -> ST>,
}

enum Piece {
    Sql(&'static str),
    Value(Box<dyn Portable>),
}

impl<ST> Composed<ST> {
    pub(crate) fn new(sql: &'static str) -> Self {
        Self { pieces: vec![Piece::Sql(sql)], row: PhantomData }
    }

    pub(crate) fn sql(&mut self, sql: &'static str) -> &mut Self {
        self.pieces.push(Piece::Sql(sql));
        self
    }

    /// Adds pieces of SQL with commas between them.
    pub(crate) fn each(&mut self, items: &[&'static str], suffix: &'static str) -> &mut Self {
        for (at, item) in items.iter().enumerate() {
            self.sql(if at == 0 { "" } else { ", " }).sql(item).sql(suffix);
        }
        self
    }

    pub(crate) fn value<T: SingleValue>(
        &mut self,
        value: impl AsExpression<T, Expression: Portable>,
    ) -> &mut Self {
        self.pieces.push(Piece::Value(Box::new(value.as_expression())));
        self
    }

    /// Adds `lead IN (values)` and `tail`, or nothing if there are no values.
    pub(crate) fn among<T: SingleValue>(
        &mut self,
        lead: &'static str,
        values: impl IntoIterator<Item: AsExpression<T, Expression: Portable>>,
        tail: &'static str,
    ) -> &mut Self {
        let mut values = values.into_iter();
        let Some(first) = values.next() else { return self };
        self.sql(lead).sql(" IN (").value::<T>(first);
        for value in values {
            self.sql(", ").value::<T>(value);
        }
        self.sql(")").sql(tail)
    }
}

impl<ST> Query for Composed<ST> {
    type SqlType = ST;
}

impl<ST, DB: HasDialect> QueryFragment<DB> for Composed<ST>
where
    dyn Portable: QueryFragment<DB>,
{
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        // Its shapes have no bound, and a connection's cache has none either.
        out.unsafe_to_cache_prepared();
        for piece in &self.pieces {
            match piece {
                Piece::Sql(sql) => out.push_sql(sql),
                Piece::Value(value) => QueryFragment::<DB>::walk_ast(&**value, out.reborrow())?,
            }
        }
        Ok(())
    }
}
