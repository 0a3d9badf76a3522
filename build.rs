//! Gives the code that makes outlines a version, so that no build trusts those cached by another.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    // The lock file has the grammars' versions.
    for input in ["Cargo.lock", "src/source", "src/model/pattern.rs", "src/model/position.rs"] {
        println!("cargo::rerun-if-changed={input}");
        feed(Path::new(input), &mut hasher)?;
    }
    println!("cargo::rustc-env=OUTLINE_VERSION={:x}", hasher.finish());
    Ok(())
}

fn feed(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        // A crate that depends on this one has a lock file of its own.
        fs::read(path).ok().hash(hasher);
        return Ok(());
    }
    let mut inside =
        fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    inside.sort();
    inside.iter().try_for_each(|path| feed(path, hasher))
}
