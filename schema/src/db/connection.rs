//! One connection to any of the databases. Each call takes a batch, and has a time limit.
//!
//! After an error, or a call that was dropped, the connection's state is unknown: close it.

use std::{sync::Arc, time::Duration};

use diesel::{
    QueryResult, SqliteConnection,
    backend::Backend,
    connection::{Connection as _, LoadConnection, SimpleConnection},
    deserialize::FromSqlRow,
    result::Error as DieselError,
    row::Row,
};
use diesel_async::{AsyncConnectionCore, SimpleAsyncConnection};
use futures::{
    TryStreamExt,
    future::{join, join_all},
};
use parking_lot::Mutex;
use tokio::time::timeout;

use super::{
    Target,
    driver::{Driver, blocking},
    fault::{Failed, Fault, at_setup, root_cause},
    meter::Meter,
    script, server,
};
use crate::{
    error::{Error, Result},
    sql::{
        Columns, FromRow, Select, Statement,
        dialect::{Dialect, postgres_settings},
    },
};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);

/// Lets the server's own time limit, which has the better message, expire first.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) statement: Duration,
    pub(crate) idle_in_transaction: Duration,
    /// How many KiB of pages SQLite may keep.
    pub(crate) cache: u32,
}

pub(crate) struct Connection {
    driver: Driver,
    dialect: Dialect,
    limit: Duration,
    idle_in_transaction: Duration,
    /// Which of its URL's hosts it leads to.
    pub(super) host: usize,
}

impl Connection {
    pub(crate) async fn open(target: &Target, limits: Limits) -> Result<Self> {
        let dialect = target.dialect();
        let driver = timeout(CONNECT_LIMIT, Driver::connect(target, limits.statement))
            .await
            .map_err(|_| no_answer(CONNECT_LIMIT))??;
        let Limits { statement, idle_in_transaction, cache } = limits;
        let limit = statement.saturating_add(GRACE);
        let mut connection = Self { driver, dialect, limit, idle_in_transaction, host: 0 };
        // First, since an old server would answer the rest with errors that do not say why.
        server::admit(&mut connection).await.map_err(at_setup)?;
        if let Driver::Pooled(pooled) = &mut connection.driver {
            pooled.settings = postgres_settings(statement, idle_in_transaction, true);
        } else {
            let session = dialect.session(statement, idle_in_transaction, cache);
            connection.script(&session).await.map_err(at_setup)?;
        }
        Ok(connection)
    }

    /// A connection to another program's database, which may be older than ours can be. It writes
    /// nothing, and its queries may scan large tables.
    pub(crate) async fn open_to_read(target: &Target) -> Result<Self> {
        let (dialect, limit) = (target.dialect(), Duration::from_secs(600));
        let driver = timeout(CONNECT_LIMIT, Driver::connect(target, limit))
            .await
            .map_err(|_| no_answer(CONNECT_LIMIT))??;
        Ok(Self { driver, dialect, limit, idle_in_transaction: limit, host: 0 })
    }

    pub(crate) fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Begins a transaction with this SQL, which has no values.
    pub(crate) async fn begin(&mut self, first: &str) -> Result<(), Fault> {
        self.script(&self.dialect.begin(self.idle_in_transaction, first)).await
    }

    pub(crate) async fn rollback(&mut self) -> Result<(), Fault> {
        self.script(self.dialect.rollback()).await
    }

    /// Runs SQL that has no values and answers with no rows.
    pub(crate) async fn script(&mut self, sql: &str) -> Result<(), Fault> {
        let work = async {
            match &mut self.driver {
                Driver::Sqlite(shared) => {
                    let sql = sql.to_owned();
                    on_thread(shared, move |sqlite| Ok(sqlite.batch_execute(&sql)?)).await
                }
                Driver::Postgres(postgres) => Ok(postgres.batch_execute(sql).await?),
                Driver::Pooled(pooled) => pooled.script(sql).await,
                Driver::MySql(mysql) => Ok(mysql.batch_execute(sql).await?),
            }
        };
        bounded(self.dialect, self.limit, work).await
    }

    /// Gives the rows of each query. With `begin`, they follow that SQL in a new transaction.
    pub(crate) async fn load<ST: 'static, T: FromRow<ST>>(
        &mut self,
        begin: Option<&str>,
        queries: Arc<[Select<ST>]>,
    ) -> Result<Vec<Vec<T>>, Fault> {
        let begin = begin.map(|first| self.dialect.begin(self.idle_in_transaction, first));
        let meter = Meter::new();
        let work = async {
            match &mut self.driver {
                Driver::Sqlite(shared) => {
                    on_thread(shared, move |sqlite| {
                        begin.map_or(Ok(()), |sql| sqlite.batch_execute(&sql))?;
                        let mut answers = Vec::new();
                        for query in queries.iter() {
                            let rows = LoadConnection::load(sqlite, &query.statement)?;
                            let rows = rows.map(|row| meter.count(decode::<_, ST, T>(&row?)?));
                            answers.push(rows.collect::<Result<_, _>>()?);
                        }
                        Ok(answers)
                    })
                    .await
                }
                Driver::Postgres(postgres) => {
                    let (postgres, meter) = (&**postgres, &meter);
                    let first = async {
                        let Some(sql) = begin else { return Ok(()) };
                        { postgres }.batch_execute(&sql).await
                    };
                    let mut rest = Vec::new();
                    for query in queries.iter() {
                        rest.push(async move { fetch(&mut { postgres }, query, meter).await });
                    }
                    // The first poll of `first` sends BEGIN, so it leads the pipeline.
                    let (begun, answers) = join(first, join_all(rest)).await;
                    begun?;
                    root_cause(answers)
                }
                Driver::Pooled(pooled) => {
                    if let Some(sql) = begin {
                        pooled.script(&sql).await?;
                    }
                    pooled.load(&queries, &meter).await
                }
                Driver::MySql(mysql) => {
                    if let Some(sql) = begin {
                        mysql.batch_execute(&sql).await?;
                    }
                    let mut answers = Vec::new();
                    for query in queries.iter() {
                        answers.push(fetch(&mut **mysql, query, &meter).await?);
                    }
                    Ok(answers)
                }
            }
        };
        bounded(self.dialect, self.limit, work).await
    }

    /// Runs statements whose order does not matter, and counts the rows that they touched. With `commit`, they are the
    /// last of their transaction, and the count may fall short.
    pub(crate) async fn execute(
        &mut self,
        statements: Vec<Statement>,
        commit: bool,
    ) -> Result<usize, Fault> {
        let end = self.dialect.commit();
        let work = async {
            let mut touched = 0;
            match &mut self.driver {
                Driver::Sqlite(shared) => {
                    return on_thread(shared, move |sqlite| {
                        for statement in &statements {
                            let count = sqlite.execute_returning_count(statement);
                            touched +=
                                count.map_err(|e| Failed::Diesel(e, statement.inserts_into))?;
                        }
                        if commit {
                            sqlite.batch_execute(end)?;
                        }
                        Ok(touched)
                    })
                    .await;
                }
                Driver::Postgres(postgres) => {
                    let mut pipeline = Vec::new();
                    for statement in statements {
                        let table = statement.inserts_into;
                        let count = (&mut &**postgres).execute_returning_count(statement);
                        pipeline
                            .push(async move { count.await.map_err(|e| Failed::Diesel(e, table)) });
                    }
                    touched = root_cause(join_all(pipeline).await)?.iter().sum();
                    // Not in the pipeline, where it could overtake a statement being prepared.
                    if commit {
                        postgres.batch_execute(end).await?;
                    }
                }
                Driver::Pooled(pooled) => {
                    touched = pooled.execute(&statements).await?;
                    if commit {
                        pooled.script(end).await?;
                    }
                }
                Driver::MySql(mysql) => {
                    // An error in a script does not say whose it is, which matters for a receipt.
                    let is_alone = |it: &Statement| !commit || it.inserts_into == Some("receipts");
                    let (mut alone, rest): (Vec<_>, Vec<_>) =
                        statements.into_iter().partition(is_alone);
                    let script = script::of(&rest)?;
                    let stacks =
                        rest.iter().filter_map(|it| it.inserts_into).find(|it| *it == "stacks");
                    alone.extend(rest.into_iter().filter(|_| script.is_none()));
                    for statement in alone {
                        let table = statement.inserts_into;
                        let count = mysql.execute_returning_count(statement).await;
                        touched += count.map_err(|error| Failed::Diesel(error, table))?;
                    }
                    if commit {
                        let last = script.unwrap_or_default() + end;
                        mysql
                            .batch_execute(&last)
                            .await
                            .map_err(|it| Failed::Diesel(it, stacks))?;
                    }
                }
            }
            Ok(touched)
        };
        bounded(self.dialect, self.limit, work).await
    }

    /// Gives the rows of one query.
    pub(crate) async fn rows<ST: 'static, T: FromRow<ST>>(
        &mut self,
        query: Select<ST>,
    ) -> Result<Vec<T>> {
        Ok(self.load(None, Arc::new([query])).await?.pop().unwrap_or_default())
    }

    /// Gives the one value that a query answers with.
    pub(crate) async fn value<ST: 'static, T: FromRow<ST>>(
        &mut self,
        query: Select<ST>,
    ) -> Result<Option<T>> {
        Ok(self.rows(query).await?.pop())
    }
}

async fn bounded<T>(
    dialect: Dialect,
    limit: Duration,
    work: impl Future<Output = Result<T, Failed>>,
) -> Result<T, Fault> {
    let outcome = timeout(limit, work).await.map_err(|_| Fault::Other(no_answer(limit)))?;
    outcome.map_err(|failed| failed.into_fault(dialect))
}

fn no_answer(limit: Duration) -> Error {
    Error::Unavailable(format!("it gave no answer within {} s", limit.as_secs()))
}

async fn on_thread<T: Send + 'static>(
    shared: &Arc<Mutex<SqliteConnection>>,
    work: impl FnOnce(&mut SqliteConnection) -> Result<T, Failed> + Send + 'static,
) -> Result<T, Failed> {
    let shared = Arc::clone(shared);
    blocking(move || work(&mut shared.lock())).await
}

async fn fetch<C, ST, T>(
    connection: &mut C,
    query: &Select<ST>,
    meter: &Meter,
) -> Result<Vec<T>, Failed>
where
    C: AsyncConnectionCore,
    Statement: diesel::query_builder::QueryFragment<C::Backend>,
    T: FromSqlRow<ST, C::Backend> + Columns,
{
    let mut stream = std::pin::pin!(connection.load(&query.statement).await?);
    let mut rows = Vec::new();
    while let Some(row) = stream.try_next().await? {
        rows.push(meter.count(decode(&row)?)?);
    }
    Ok(rows)
}

fn decode<'a, DB: Backend, ST, T: FromSqlRow<ST, DB>>(row: &impl Row<'a, DB>) -> QueryResult<T> {
    T::build_from_row(row).map_err(DieselError::DeserializationError)
}
