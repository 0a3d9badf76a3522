//! Finds a workspace's own source files.

use std::path::PathBuf;

use ignore::WalkBuilder;
use jiff::Timestamp;

use super::{Root, Stamp, names};
use crate::source::Language;

pub struct FoundSource {
    pub path: PathBuf,
    pub language: Language,
    pub stamp: Stamp,
}

/// The files in a known language that no ignore file rules out, and the time of the latest edit to
/// any file that may be code.
pub fn find_sources(root: &Root) -> (Vec<FoundSource>, Timestamp) {
    let walk = WalkBuilder::new(root.path())
        .require_git(false)
        // What lies above a workspace must not hide all of it, as `*` in a home folder's would.
        .parents(false)
        .git_global(false)
        .filter_entry(|entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            let is_foreign = || {
                names::is_dependency_folder(&entry.file_name().to_string_lossy())
                    || ["pyvenv.cfg", "CACHEDIR.TAG"]
                        .iter()
                        .any(|mark| entry.path().join(mark).exists())
            };
            !(is_folder && is_foreign())
        })
        .build();

    let (mut sources, mut latest_edit) = (Vec::new(), Timestamp::UNIX_EPOCH);
    let now = Timestamp::now();
    for entry in walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
    {
        let Ok(metadata) = entry.metadata() else { continue };
        let (name, stamp) = (entry.file_name().to_string_lossy(), Stamp::of(&metadata));
        let is_code = !names::is_xml(&name) && !name.ends_with(".log") && name != "quarantine.json";
        if is_code && stamp.modified <= now {
            latest_edit = latest_edit.max(stamp.modified);
        }
        if let Some(language) = Language::of(&name) {
            sources.push(FoundSource { path: entry.into_path(), language, stamp });
        }
    }
    (sources, latest_edit)
}
