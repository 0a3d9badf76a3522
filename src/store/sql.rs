//! Short ways to run statements, and the form that our values have in a column.

use jiff::Timestamp;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use rusqlite::{Connection, OptionalExtension, Params, Result, Row};

use crate::history::{CauseKind, ContentHash, Provenance, Purpose};
use crate::model::Status;

/// Each keeps its statement prepared.
pub trait Statements {
    /// Says how many rows it changed.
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

/// A list that is packed into one column. It has each number plus one, or 0 where that is unknown.
#[derive(Default)]
pub struct Numbers(Vec<u32>);

impl Numbers {
    pub fn push(&mut self, number: Option<u32>) {
        self.0.push(number.map_or(0, |number| number.saturating_add(1)));
    }

    /// There is no list if all are unknown.
    pub fn pack(&self) -> Option<Vec<u8>> {
        self.0.iter().any(|&one| one > 0).then(|| postcard::to_stdvec(&self.0).ok())?
    }

    /// It never ends: beyond the list, all are unknown.
    pub fn unpack(bytes: &[u8]) -> impl Iterator<Item = Option<u32>> + use<> {
        let numbers: Vec<u32> = postcard::from_bytes(bytes).unwrap_or_default();
        numbers.into_iter().chain(std::iter::repeat(0)).map(|one| one.checked_sub(1))
    }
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
