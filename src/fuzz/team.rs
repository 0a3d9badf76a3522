//! Fuzzes the files of the team's history, which anyone who can push may have written.

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_128;

use super::{NOW, assert_is_printable, show_and_export};
use crate::history::Retention;
use crate::store::Store;
use crate::store::team::{Item, ListedItem, Pull, ReadItems, TeamHistory};

/// Whatever the files hold, a pull stores a history that can be shown and exported.
/// What a store pushes or rewrites is accepted by the next one.
pub fn team(bytes: &[u8]) {
    let items = items_in(&String::from_utf8_lossy(bytes));
    let (team, read) = (history_of(&items), &|paths: &[&str]| contents(&items, paths));
    team.refused().for_each(|(_, why)| assert_is_printable(why));
    let retention = &Retention { horizon: Timestamp::MIN, cited: Default::default() };

    // Pull first without details, as a CI job does, and then with them, as a developer's machine
    // does.
    let mut store = Store::default();
    for read_details in [None, Some(read as ReadItems)] {
        let pull = Pull { team: &team, retention, now: NOW, read_details, progress: &|_, _| true };
        store.change(|writer, history| pull.store(writer, history));
    }
    let pushed = store.pack_for(&TeamHistory::default(), retention, None);
    assert_none_is_refused(&pushed.expect("the store is in memory").items);
    show_and_export(store);

    let rewrite = team.rewrite(retention, read);
    let kept = items.into_iter().filter(|item| rewrite.kept.contains(&item.path));
    assert_none_is_refused(&Vec::from_iter(kept.chain(rewrite.new)));
}

/// Each line is a folder, a space and a file's content, in which `$0` stands for the path of the first
/// line's file. A file's name is the hash of its content, which a fuzzer could never guess.
fn items_in(text: &str) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    for (folder, content) in text.lines().filter_map(|line| line.split_once(' ')).take(10) {
        let with_path = |text: String, (number, item): (usize, &Item)| {
            text.replace(&format!("${number}"), &item.path)
        };
        let bytes = items.iter().enumerate().fold(content.to_owned(), with_path).into_bytes();
        items.push(Item { path: format!("v1/{folder:.20}/{:032x}.json", xxh3_128(&bytes)), bytes });
    }
    items
}

fn history_of(items: &[Item]) -> TeamHistory {
    let outcomes = items.iter().filter(|item| !item.path.starts_with("v1/details/"));
    let listed = |item: &Item| ListedItem { path: item.path.clone(), id: item.path.clone() };
    let mut team = TeamHistory::default();
    team.update(&Vec::from_iter(outcomes.map(listed)), &|paths| contents(items, paths));
    team
}

fn contents(items: &[Item], paths: &[&str]) -> Vec<Result<Vec<u8>, String>> {
    let content = |path: &&str| items.iter().find(|it| it.path == *path).map(|it| it.bytes.clone());
    paths.iter().map(|path| content(path).ok_or_else(|| "it is missing".to_owned())).collect()
}

#[track_caller]
fn assert_none_is_refused(items: &[Item]) {
    assert_eq!(history_of(items).refused().next(), None);
}

#[test]
fn the_seed_has_only_valid_files_so_that_the_fuzzer_starts_beyond_the_checks() {
    let items = items_in(include_str!("../../fixtures/fuzz/team/history"));
    assert_none_is_refused(&items);
    assert_eq!(history_of(&items).times().count(), 2);
}
