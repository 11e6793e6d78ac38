//! A small commit as one piece of SQL, for MySQL and MariaDB.
//!
//! Their protocol has no pipeline, and a round trip for each statement costs more than the statement.
//! So the values are written into the text. Each is a number, or bytes in hexadecimal, which nothing
//! that a user has chosen can break out of.

use std::fmt::Write;

use diesel::{
    QueryResult,
    mysql::{Mysql, MysqlQueryBuilder, MysqlType},
    query_builder::{QueryBuilder, QueryFragment, bind_collector::RawBytesBindCollector},
};

use crate::sql::Statement;

/// A longer script costs more to parse than its round trips would.
const LONGEST: usize = 256 << 10;

/// The statements, each with a semicolon after it. `None` if they are better sent one by one.
pub(super) fn of(statements: &[Statement]) -> QueryResult<Option<String>> {
    let mut script = String::new();
    for statement in statements {
        let (mut sql, mut binds) =
            (MysqlQueryBuilder::new(), RawBytesBindCollector::<Mysql>::new());
        statement.to_sql(&mut sql, &Mysql)?;
        QueryFragment::<Mysql>::collect_binds(statement, &mut binds, &mut (), &Mysql)?;
        let (sql, values) = (sql.finish(), binds.metadata.iter().zip(&binds.binds));
        let length = binds.binds.iter().flatten().map(|bytes| 2 * bytes.len()).sum::<usize>();
        if script.len() + length > LONGEST || sql.matches('?').count() != values.len() {
            return Ok(None);
        }
        let mut pieces = sql.split('?');
        script.extend(pieces.next());
        for ((kind, bytes), piece) in values.zip(pieces) {
            if write_value(&mut script, *kind, bytes.as_deref()).is_none() {
                return Ok(None);
            }
            script.push_str(piece);
        }
        script.push_str(";\n");
    }
    Ok(Some(script))
}

fn write_value(script: &mut String, kind: MysqlType, bytes: Option<&[u8]>) -> Option<()> {
    match (kind, bytes) {
        (_, None) => write!(script, "NULL"),
        (MysqlType::Blob | MysqlType::String, Some(bytes)) => {
            let mut digits = vec![0; 2 * bytes.len()];
            hex::encode_to_slice(bytes, &mut digits).ok()?;
            write!(script, "x'{}'", str::from_utf8(&digits).ok()?)
        }
        (MysqlType::LongLong, Some(bytes)) => {
            write!(script, "{}", i64::from_ne_bytes(bytes.try_into().ok()?))
        }
        (MysqlType::Tiny, Some(&[byte])) => write!(script, "{}", byte.cast_signed()),
        _ => return None,
    }
    .ok()
}

#[cfg(test)]
mod tests {
    use diesel::{ExpressionMethods, QueryDsl};

    use super::*;
    use crate::sql::tables::stacks;

    #[test]
    fn text_stays_out_of_the_sql_and_a_large_commit_is_no_script() {
        let rename = |name: &[u8]| {
            let values = (stacks::name.eq(name.to_vec()), stacks::deleted_at.eq(None::<i64>));
            [Statement::new(diesel::update(stacks::table.filter(stacks::depth.eq(-1))).set(values))]
        };
        let script = of(&rename(b"'?;")).unwrap().unwrap();
        assert!(
            script.ends_with(
                "`name` = x'273f3b', `deleted_at` = NULL WHERE (`stacks`.`depth` = -1);\n"
            ),
            "{script}"
        );
        assert_eq!(of(&rename(&vec![0; LONGEST])).unwrap(), None);
    }
}
