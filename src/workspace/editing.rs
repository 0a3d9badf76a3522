//! Edits a file that people also write, such as the register, without losing their changes.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::disk;

/// Replaces the file's content with what `change` makes of it. `change` gets no bytes if the file
/// does not exist. Every error is a clause such as "it is read-only", for the caller to put in a
/// sentence.
pub fn edit_file(
    path: &Path,
    limit: u64,
    change: impl FnOnce(&[u8]) -> Result<String, String>,
) -> Result<(), String> {
    let _turn = lock_for_editing(path);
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

/// Makes other commands wait to edit `path` until the result is dropped. It locks the folder,
/// because an edit replaces the file and a lock on that would be lost.
fn lock_for_editing(path: &Path) -> io::Result<File> {
    let locked = |file: File| file.lock().map(|()| file);
    File::open(path.parent().unwrap_or(path)).and_then(locked).or_else(|_| {
        // Windows cannot lock a folder.
        let hash = xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_encoded_bytes());
        let stand_in = std::env::temp_dir().join(format!("flakesight-{hash:x}.lock"));
        locked(File::options().read(true).append(true).create(true).open(stand_in)?)
    })
}
