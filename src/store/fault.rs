//! Why the history cannot be read or kept.

use std::io;

use rusqlite::ErrorCode;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("the history cannot be stored, because this workspace is read-only")]
    ReadOnly,
    #[error(
        "the history has version {0}, from a newer flakesight, and is left untouched; upgrade flakesight to use it"
    )]
    Newer(usize),
    #[error("the history is damaged ({0})")]
    Damaged(String),
    #[error("the history cannot be stored: {0}")]
    Unavailable(String),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => Self::ReadOnly,
            _ => Self::Unavailable(error.to_string()),
        }
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::*;
        match error.sqlite_error_code() {
            Some(ReadOnly | PermissionDenied) => Self::ReadOnly,
            Some(DiskFull) => Self::Unavailable("the disk is full; free some space".to_owned()),
            // SQLite also says this when it has no room for the files beside the database.
            Some(SystemIoFailure) => {
                Self::Unavailable("the disk is full or faulty; see whether it has space".to_owned())
            }
            // A damaged store is set aside, so an error that is not about the file's content must
            // never count as damage.
            Some(code) if !matches!(code, DatabaseCorrupt | NotADatabase | Unknown) => {
                Self::Unavailable(error.to_string())
            }
            _ => Self::Damaged(error.to_string()),
        }
    }
}
