//! Changes a file that people also write, without losing a change of theirs.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::disk;

/// `change` is given the file's bytes, which are none if it does not exist, and gives the new text.
/// Its error is passed on, like any other, as a clause.
pub fn edit_file(
    path: &Path,
    limit: u64,
    change: impl FnOnce(&[u8]) -> Result<String, String>,
) -> Result<(), String> {
    // Two commands take turns. The file itself is replaced, so it cannot hold the lock.
    let folder = path.parent().and_then(|folder| File::open(folder).ok());
    let _lock = folder.filter(|folder| folder.lock().is_ok());
    let bytes = match disk::read_up_to(path, limit) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        read => read.map_err(|error| format!("it cannot be read: {error}"))?,
    };
    let text = change(&bytes)?;
    if text.as_bytes() == bytes {
        return Ok(());
    }
    if fs::metadata(path).is_ok_and(|metadata| metadata.permissions().readonly()) {
        return Err("it is read-only".to_owned());
    }
    disk::write_all_or_none(&[(path.to_owned(), text)])
        .map_err(|error| format!("it cannot be written: {error}"))
}
