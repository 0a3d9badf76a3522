//! Reads and writes whole files.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

/// Opening a named pipe would wait for ever, so only regular files are opened.
pub fn open(path: &Path) -> io::Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::open(path)
}

/// Reads at most `limit + 1` bytes, so that the caller can tell when the file is too large.
pub fn read_up_to(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a file, or returns `None` if it does not exist. The error says why it cannot be used.
pub fn read_if_there(path: &Path, limit: u64) -> Result<Option<Vec<u8>>, String> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match read_up_to(path, limit) {
        Ok(bytes) if bytes.len() as u64 > limit => {
            Err(format!("it is larger than the limit of {limit} bytes"))
        }
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        // Users point git at `/dev/null` to turn a configuration or ignore file off.
        Err(_) if path == Path::new("/dev/null") => Ok(None),
        Err(error) => Err(error.to_string()),
    }
}

/// Text as an editor would show it, without a byte order mark.
pub fn decode_text(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Replaces each file atomically. All contents go to temporary files first, so no file is replaced
/// if one of them cannot be written.
pub fn write_all_or_none(files: &[(PathBuf, impl AsRef<[u8]>)]) -> io::Result<()> {
    let named = |path: &Path, error: io::Error| {
        io::Error::new(error.kind(), format!("{}: {error}", path.display()))
    };
    let prepare = |path: &Path, bytes: &[u8]| {
        if path.is_dir() {
            return Err(io::Error::other("a folder has this name"));
        }
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        #[cfg_attr(not(unix), expect(unused_mut))]
        let mut builder = tempfile::Builder::new();
        // Let the umask decide, as for any new file. By default, a temporary file is private to its
        // owner.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.tempfile_in(folder)?;
        if let Ok(replaced) = fs::metadata(path) {
            file.as_file().set_permissions(replaced.permissions())?;
        }
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        Ok(file)
    };
    let mut prepared = Vec::new();
    for (path, content) in files {
        prepared.push((path, prepare(path, content.as_ref()).map_err(|error| named(path, error))?));
    }
    for (path, file) in prepared {
        file.persist(path).map_err(|failure| named(path, failure.error))?;
    }
    Ok(())
}
