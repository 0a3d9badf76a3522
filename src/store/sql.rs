//! Helpers for running SQL statements, and the conversions between our types and column values.

use jiff::Timestamp;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use rusqlite::{Connection, OptionalExtension, Params, Result, Row};

use crate::history::{CauseKind, ContentHash, Provenance, Purpose};
use crate::model::Status;

/// Runs SQL through the connection's cache of prepared statements.
pub trait Statements {
    /// Runs a statement, and returns how many rows it changed.
    fn run(&self, sql: &str, params: impl Params) -> Result<usize>;

    /// The first column of the first row.
    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>>;

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>>;
}

impl Statements for Connection {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.prepare_cached(sql)?.execute(params)
    }

    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        self.prepare_cached(sql)?.query_row(params, |row| row.get(0)).optional()
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.prepare_cached(sql)?.query_map(params, read)?.collect()
    }
}

/// A time outside the years 1678 to 2261 becomes the nearest one inside.
pub fn nanos(time: Timestamp) -> i64 {
    time.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

pub fn timestamp(nanos: i64) -> Timestamp {
    Timestamp::from_nanosecond(nanos.into()).unwrap_or_default()
}

impl ToSql for ContentHash {
    fn to_sql(&self, to: Assign) -> Result<()> {
        self.0.to_be_bytes().to_sql(to)
    }
}

impl FromSql for ContentHash {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        FromSql::column_result(value).map(|bytes| Self(u128::from_be_bytes(bytes)))
    }
}

macro_rules! stored_as_words {
    ($name:ident: $($variant:ident = $word:literal),*) => {
        impl ToSql for $name {
            fn to_sql(&self, to: Assign) -> Result<()> {
                match self { $(Self::$variant => $word),* }.to_sql(to)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                match value.as_str()? {
                    $($word => Ok(Self::$variant),)*
                    _ => Err(FromSqlError::InvalidType),
                }
            }
        }
    };
}

stored_as_words!(Status: Pass = "pass", Fail = "fail", Error = "error", Skip = "skip");
stored_as_words!(Provenance: Recorded = "recorded", Imported = "imported", File = "file");
stored_as_words!(Purpose: Ordinary = "ordinary", Experiment = "experiment", Verification = "verification");
stored_as_words!(CauseKind:
    Polluted = "polluted", NeedsOtherTest = "needs-other-test", NotRepeatable = "not-repeatable",
    HashSeed = "hash-seed", TimeZone = "time-zone", Timing = "timing", Random = "random",
    AlwaysFails = "always-fails", NotReproduced = "not-reproduced", Undetermined = "undetermined"
);
