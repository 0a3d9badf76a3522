//! C++: GoogleTest's classname is `Suite`, `Prefix/Suite` or `Suite/0`, and its name `Name` or `Name/0`.

use super::search::Search;
use crate::model::Key;
use crate::source::{Kind, Language};

pub fn find(search: &mut Search, key: &Key) {
    let files = search.files;
    // CTest has `Suite.Name` in both attributes.
    let joined = key
        .name
        .split_once('.')
        .filter(|_| *key.name == *key.classname || key.classname.is_empty());
    let (classname, name) = joined.unwrap_or((&key.classname, &key.name));
    let name = name.split(['/', '<', ' ']).next().unwrap_or_default();
    let is_identifier = |word: &str| word.chars().all(|c| c.is_alphanumeric() || c == '_');
    let suites =
        classname.split('/').take(2).filter(|suite| is_identifier(suite) && is_identifier(name));

    for suite in suites.flat_map(|suite| files.definitions(Language::Cpp, Kind::Group, suite)) {
        search.container = Some(suite.file);
        let named = |name| files[suite.file].members(Some(suite.definition), name);
        let tests =
            named(name).iter().chain(name.strip_prefix("DISABLED_").into_iter().flat_map(named));
        search.offer_all(tests.map(|&test| suite.to(test)));
    }
}
