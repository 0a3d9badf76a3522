//! The rules of the ignore files above a path.
//!
//! `ignore`'s own walk would follow a link to `/dev/zero`, wait on a named pipe, and compile a file of any size.

use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// Compiled, a rule takes some hundred times its length.
const MAX_IGNORE_BYTES: u64 = 256 * 1024;

/// Any file of one kind wins over those of the later kinds.
const KINDS: [&str; 3] = [".ignore", ".gitignore", ".git/info/exclude"];

/// For each kind, from the top folder down.
#[derive(Clone, Default)]
pub struct IgnoreRules([Vec<Arc<Gitignore>>; KINDS.len()]);

impl IgnoreRules {
    /// With those of `folder`. `has` says whether it has an entry, and `refuse` is told of each file that is left out.
    pub fn below(
        &self,
        folder: &Path,
        has: impl Fn(&str) -> bool,
        mut refuse: impl FnMut(&Path, String),
    ) -> Self {
        let mut rules = self.clone();
        for (kind, known) in KINDS.into_iter().zip(&mut rules.0) {
            if !has(kind.split('/').next().unwrap_or(kind)) {
                continue;
            }
            let file = folder.join(kind);
            match read(folder, &file) {
                Ok(found) => known.extend(found.map(Arc::new)),
                Err(why) => refuse(&file, why),
            }
        }
        rules
    }

    pub fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let nearest_first = self.0.iter().flat_map(|kind| kind.iter().rev());
        let mut verdicts = nearest_first.map(|rules| rules.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

fn read(folder: &Path, file: &Path) -> Result<Option<Gitignore>, String> {
    let Ok(metadata) = file.symlink_metadata() else { return Ok(None) };
    if metadata.is_symlink() {
        return Err("it is a link, which git does not follow either".to_owned());
    }
    let bytes = super::read_up_to(file, MAX_IGNORE_BYTES).map_err(|error| error.to_string())?;
    if bytes.len() as u64 > MAX_IGNORE_BYTES {
        return Err(format!("it is larger than the limit of {MAX_IGNORE_BYTES} bytes"));
    }
    let mut builder = GitignoreBuilder::new(folder);
    for line in super::decode_text(&bytes).lines() {
        // As in git, a line that is no pattern matches nothing.
        drop(builder.add_line(None, line));
    }
    builder.build().map(Some).map_err(|_| "its patterns are too complex".to_owned())
}
