//! GoogleTest: the classname is `Suite`, `Prefix/Suite` or `Suite/0`, and the name `Name` or `Name/0`.

use super::files::Id;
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

    for suite in suites {
        for &file in files.declaring(Language::Cpp, suite) {
            search.container = Some(file);
            let named = |name| files.named(file, name);
            let tests =
                named(name).chain(name.strip_prefix("DISABLED_").into_iter().flat_map(named));
            let is_in_suite = |test: &Id| {
                files[*test].kind == Kind::Test
                    && files[*test]
                        .parent
                        .is_some_and(|group| files[test.to(group)].name() == suite)
            };
            search.offer_all(tests.filter(is_in_suite));
        }
    }
}
