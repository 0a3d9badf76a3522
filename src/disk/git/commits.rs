//! Tells which commits have changed a file, from git's own objects.

use gix_hash::{ObjectId, Prefix};
use gix_object::FindExt;

use super::Repository;

/// The most commits to walk back. If the walk is longer, the later commit most likely does not
/// descend from the earlier one.
const MAX_COMMITS: usize = 500;

const MAX_OBJECT_BYTES: usize = 64 * 1024 * 1024;

impl Repository {
    /// The commits that changed `path`, from just after `after` up to `last`, oldest first. Only
    /// first parents are followed, so a merge stands for all the commits that it brings in. Returns
    /// `None` unless this clone has every commit on the way.
    pub fn commits_changing(&self, path: &str, after: &str, last: &str) -> Option<Vec<String>> {
        let options = gix_odb::store::init::Options {
            alloc_limit_bytes: Some(MAX_OBJECT_BYTES),
            ..Default::default()
        };
        let objects =
            gix_odb::at_opts(self.common.join("objects"), self.config().hash(), None, options)
                .ok()?;
        let find = |hex: &str| objects.lookup_prefix(Prefix::from_hex(hex).ok()?, None).ok()??.ok();
        // Returns the id of the file's content in a commit, and the commit's first parent.
        let file_in = |commit: ObjectId| {
            let (mut outer, mut inner) = (Vec::new(), Vec::new());
            let parsed = objects.find_commit(&commit, &mut outer).ok();
            let (tree, parent) = parsed.map(|it| (it.tree(), it.parents().next()))?;
            let tree = objects.find_tree_iter(&tree, &mut outer).ok()?;
            let entry = tree.lookup_entry_by_path(&objects, &mut inner, path).ok()?;
            Some((entry.map(|entry| entry.oid), parent))
        };

        let (end, mut commit, mut changing) = (find(after)?, find(last)?, Vec::new());
        let (mut file, mut parent) = file_in(commit)?;
        // If the file was moved after `last`, that commit does not have it at this path.
        file?;
        for _ in 0..MAX_COMMITS {
            if commit == end {
                return Some(changing);
            }
            let (earlier, grandparent) = file_in(parent?)?;
            if earlier != file {
                changing.insert(0, commit.to_string());
            }
            (commit, file, parent) = (parent?, earlier, grandparent);
        }
        None
    }
}
