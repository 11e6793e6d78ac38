//! What a server says about itself: its version, and whether it takes writes.
//!
//! Every connection asks, since the hosts of one URL may differ. MySQL and MariaDB keep their
//! variables in different tables, and only some builds have Galera's, so they are asked with SHOW.

use std::collections::HashMap;

use diesel::sql_types::{BigInt, Text};

use super::Connection;
use crate::{
    error::{Error, Result},
    sql::{Select, dialect::Dialect},
};

/// A kind of server, and the oldest version that Settle runs on.
struct Product {
    name: &'static str,
    oldest: &'static [u32],
}

const POSTGRES: Product = Product { name: "PostgreSQL", oldest: &[11] };
const MYSQL: Product = Product { name: "MySQL", oldest: &[8, 0] };
const MARIADB: Product = Product { name: "MariaDB", oldest: &[10, 5] };

impl Product {
    /// Takes a version as servers write it: numbers with dots, and then any text.
    fn check(&self, version: &str) -> Result<()> {
        let mut pieces = version.split(|it: char| !it.is_ascii_digit() && it != '.');
        let found = pieces.next().unwrap_or_default();
        if found.split('.').map_while(|it| it.parse::<u32>().ok()).ge(self.oldest.iter().copied()) {
            return Ok(());
        }
        let oldest = Vec::from_iter(self.oldest.iter().map(u32::to_string)).join(".");
        Err(Error::Setup(format!(
            "the server is {name} {found}, and Settle needs {name} {oldest} or later: upgrade it",
            name = self.name
        )))
    }
}

fn check_mysql(version: &str) -> Result<()> {
    if version.contains("MariaDB") { MARIADB.check(version) } else { MYSQL.check(version) }
}

/// Refuses a server that is too old, and has a Galera node's reads wait for what others committed.
pub(super) async fn admit(connection: &mut Connection) -> Result<()> {
    match connection.dialect() {
        Dialect::Sqlite => Ok(()),
        Dialect::Postgres => {
            let query = Select::<Text>::raw("SELECT current_setting('server_version')");
            POSTGRES.check(&connection.value::<_, String>(query).await?.unwrap_or_default())
        }
        Dialect::MySql => {
            let variables = show(connection, "VARIABLES", "'version', 'wsrep_sync_wait'").await?;
            check_mysql(variables.get("version").map_or("", String::as_str))?;
            if variables.contains_key("wsrep_sync_wait") {
                connection.script("SET wsrep_sync_wait = @@wsrep_sync_wait | 1").await?;
            }
            Ok(())
        }
    }
}

/// False of a standby, and of a node that has lost its cluster.
pub(super) async fn takes_writes(connection: &mut Connection) -> Result<bool> {
    match connection.dialect() {
        Dialect::Sqlite => Ok(true),
        Dialect::Postgres => {
            const QUERY: &str =
                "SELECT (current_setting('transaction_read_only') = 'off')::int::bigint";
            Ok(connection.value(Select::<BigInt>::raw(QUERY)).await? == Some(1_i64))
        }
        Dialect::MySql => {
            let mut all = show(connection, "VARIABLES", "'read_only', 'wsrep_on'").await?;
            all.extend(show(connection, "STATUS", "'wsrep_ready'").await?);
            let is = |name: &str, value: &str| all.get(name).is_some_and(|it| it == value);
            let has_lost_cluster = is("wsrep_on", "ON") && is("wsrep_ready", "OFF");
            Ok(is("read_only", "OFF") && !has_lost_cluster)
        }
    }
}

/// Those of these variables that the server has.
async fn show(
    connection: &mut Connection,
    kind: &'static str,
    names: &'static str,
) -> Result<HashMap<String, String>> {
    let sql = format!("SHOW GLOBAL {kind} WHERE variable_name IN ({names})");
    let rows: Vec<(String, String)> = connection.rows(Select::<(Text, Text)>::raw(sql)).await?;
    Ok(HashMap::from_iter(rows))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_compared_by_its_numbers_with_the_oldest_of_its_own_product() {
        for version in ["8.0.11", "8.0.36-28.1", "26.7.0", "10.5.0-MariaDB", "10.11.6-MariaDB-log"]
        {
            assert_eq!(check_mysql(version), Ok(()), "{version}");
        }
        for version in ["11.0", "15.4 (Debian 15.4-1)", "18beta1"] {
            assert_eq!(POSTGRES.check(version), Ok(()), "{version}");
        }
        for (outcome, complaint) in [
            (check_mysql("5.7.44-log"), "is MySQL 5.7.44, and Settle needs MySQL 8.0 or"),
            (check_mysql("10.4.34-MariaDB-1:10.4"), "10.4.34, and Settle needs MariaDB 10.5 or"),
            (check_mysql("5.5.68-MariaDB"), "is MariaDB 5.5.68, and Settle needs MariaDB 10.5 or"),
            (POSTGRES.check("9.6.24"), "is PostgreSQL 9.6.24, and Settle needs PostgreSQL 11 or"),
            (POSTGRES.check("10.23 (Ubuntu)"), "is PostgreSQL 10.23, and"),
        ] {
            let why = outcome.unwrap_err().to_string();
            assert!(why.contains(complaint), "{why}");
        }
    }
}
