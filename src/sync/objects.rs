//! Reads and writes the commits of the team's ref.
//!
//! The newest commit has every item except the details: orders, durations and failure text. Each
//! push puts its details in a commit without parents, and merges that commit without its files. So
//! a fetch of depth 1 brings all outcomes, and none of the details.

use std::cell::OnceCell;
use std::io::Write;

use foldhash::HashMap;

use super::mirror::Mirror;
use crate::disk;
use crate::store::team::{DETAILS_FOLDER, Item, ListedItem, MAX_ITEM_BYTES};

/// The mirror's ref for the last known state of the remote.
pub const FETCHED_REF: &str = "refs/fetched";

/// The most bytes that one read may load, which is the same limit as for an import.
const MAX_BYTES_AT_ONCE: u64 = 1024 * 1024 * 1024;

/// What the ref holds at one moment.
#[derive(Default)]
pub struct Tip {
    /// The object that the ref points at, or `None` if the ref does not exist.
    pub id: Option<String>,
    /// The same id, unless someone has pointed the ref at something other than a commit.
    commit: Option<String>,
    pub items: Vec<ListedItem>,
    /// The blob id for the path of each item.
    ids: HashMap<String, String>,
    /// The blob ids of the details, which are listed when they are first needed.
    details: OnceCell<HashMap<String, String>>,
}

/// A new state of the ref.
pub enum RefUpdate<'a> {
    Append {
        new: &'a [Item],
        removed: Vec<&'a str>,
    },
    /// A new root commit, which makes all earlier commits unreachable.
    Replace {
        new: &'a [Item],
        kept: Vec<&'a str>,
    },
}

impl Mirror {
    pub fn tip(&self) -> Result<Tip, String> {
        let found =
            self.git_text(&["for-each-ref", "--format=%(objecttype) %(objectname)", FETCHED_REF])?;
        let Some((kind, id)) = found.trim().split_once(' ') else { return Ok(Tip::default()) };
        let commit = (kind == "commit").then(|| id.to_owned());
        let listing =
            commit.as_ref().map(|id| self.git_text(&["ls-tree", "-r", "-z", "--full-tree", id]));
        let item = |line: &str| {
            let (facts, path) = line.split_once('\t')?;
            Some(ListedItem { path: path.to_owned(), id: facts.rsplit(' ').next()?.to_owned() })
        };
        let items =
            Vec::from_iter(listing.transpose()?.unwrap_or_default().split('\0').filter_map(item));
        let ids = items.iter().map(|it| (it.path.clone(), it.id.clone())).collect();
        Ok(Tip { id: Some(id.to_owned()), commit, items, ids, details: OnceCell::new() })
    }

    fn id_at<'t>(&self, tip: &'t Tip, path: &str) -> Option<&'t str> {
        let list = || {
            let list =
                |id: &String| self.git_text(&["rev-list", "--objects", "--max-parents=0", id]).ok();
            let listing = tip.commit.as_ref().and_then(list).unwrap_or_default();
            let all = listing.lines().filter_map(|line| line.split_once(' '));
            all.map(|(id, path)| (path.to_owned(), id.to_owned())).collect()
        };
        let ids =
            if path.starts_with(DETAILS_FOLDER) { tip.details.get_or_init(list) } else { &tip.ids };
        ids.get(path).map(String::as_str)
    }

    /// Reads the items at `paths`. Sizes are checked first, so an item that is too large is never
    /// loaded.
    pub fn read(&self, tip: &Tip, paths: &[&str]) -> Vec<Result<Vec<u8>, String>> {
        let ids = Vec::from_iter(paths.iter().map(|path| self.id_at(tip, path)));
        self.read_blobs(&ids).unwrap_or_else(|why| vec![Err(why); paths.len()])
    }

    fn read_blobs(&self, ids: &[Option<&str>]) -> Result<Vec<Result<Vec<u8>, String>>, String> {
        let ask = |flag: &str, ids: &mut dyn Iterator<Item = &str>| {
            let input = String::from_iter(ids.flat_map(|id| [id, "\n"]));
            if input.is_empty() {
                Ok(Vec::new())
            } else {
                self.git(&["cat-file", flag], input.as_bytes())
            }
        };
        let sizes =
            ask("--batch-check=%(objecttype) %(objectsize)", &mut ids.iter().flatten().copied())?;
        let (sizes, mut room) = (disk::decode_text(&sizes), MAX_BYTES_AT_ONCE);
        let mut sizes = sizes.lines().map(|line| line.strip_prefix("blob ")?.parse::<u64>().ok());
        let measure = |id: &Option<&'_ str>| {
            let size = id.and_then(|_| sizes.next()?).ok_or("it is missing")?;
            if size > MAX_ITEM_BYTES {
                return Err(format!("it is larger than the limit of {MAX_ITEM_BYTES} bytes"));
            }
            let too_much =
                || format!("the history is larger than the limit of {MAX_BYTES_AT_ONCE} bytes");
            room = room.checked_sub(size).ok_or_else(too_much)?;
            Ok(size as usize)
        };
        let sizes = Vec::from_iter(ids.iter().map(measure));

        let wanted = ids.iter().zip(&sizes).filter(|(_, size)| size.is_ok());
        let printed = ask("--batch=", &mut wanted.filter_map(|(id, _)| *id))?;
        let mut rest = &printed[..];
        // With an empty `--batch=` format, git prints a newline before and after each blob.
        let mut content = |size: usize| {
            let framed = rest.split_off(..size + 2).ok_or("git has cut it off")?;
            Ok(framed[1..=size].to_vec())
        };
        Ok(sizes.into_iter().map(|size| size.and_then(&mut content)).collect())
    }

    /// Gives the id of the new commit, which is not on the remote yet.
    pub fn commit(&self, tip: &Tip, update: &RefUpdate) -> Result<String, String> {
        let (new, kept, removed, parent, message) = match update {
            RefUpdate::Append { new, removed } => {
                (new, &[][..], &removed[..], tip.commit.as_ref(), "Add runs")
            }
            RefUpdate::Replace { new, kept } => {
                (new, &kept[..], &[][..], None, "Drop what is old or forgotten")
            }
        };
        let files = |of_details: bool| {
            let (mut commands, is_wanted) =
                (Vec::new(), |path: &str| path.starts_with(DETAILS_FOLDER) == of_details);
            for path in kept.iter().filter(|path| is_wanted(path)) {
                let line =
                    self.id_at(tip, path).map(|id| format!("M 100644 {id} {}\n", quoted(path)));
                commands.extend(line.unwrap_or_default().as_bytes());
            }
            for Item { path, bytes } in new.iter().filter(|item| is_wanted(&item.path)) {
                drop(write!(commands, "M 100644 inline {}\ndata {}\n", quoted(path), bytes.len()));
                commands.extend(bytes);
            }
            commands
        };
        let head = |name: &str, message: &str| {
            let committer = "committer flakesight <sync@flakesight.invalid> now";
            format!("commit refs/{name}\n{committer}\ndata {}\n{message}\n", message.len())
        };

        let (details, mut stream) = (files(true), Vec::new());
        if !details.is_empty() {
            stream.extend(head("details", "Add the details of runs").as_bytes());
            stream.extend(&details);
        }
        stream.extend(head("next", message).as_bytes());
        stream.extend(parent.map(|id| format!("from {id}\n")).unwrap_or_default().as_bytes());
        stream.extend(if details.is_empty() { "" } else { "merge refs/details\n" }.as_bytes());
        removed.iter().for_each(|path| drop(writeln!(stream, "D {}", quoted(path))));
        stream.extend(files(false));
        self.git(&["fast-import", "--quiet", "--force", "--date-format=now"], &stream)?;
        Ok(self.git_text(&["rev-parse", "refs/next"])?.trim().to_owned())
    }

    fn git_text(&self, arguments: &[&str]) -> Result<String, String> {
        self.git(arguments, b"").map(|printed| disk::decode_text(&printed))
    }
}

/// Quotes a path for `git fast-import`. Anyone who can push may have chosen the name.
fn quoted(path: &str) -> String {
    format!("\"{}\"", path.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}
