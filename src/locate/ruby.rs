//! Ruby: RSpec's name is a full title, and its classname the file. Minitest has classes, or
//! `describe`s joined by `::` with a number before each title.

use super::classes;
use super::search::Search;
use super::title_entries::TitleRules;
use super::titles::{CandidateTitle, Index, TitleForm};
use crate::model::words::single_spaced;
use crate::model::{Key, pattern};
use crate::source::Language;

pub const TITLE_RULES: TitleRules = TitleRules::of_all(Language::Ruby, words);

pub fn find(index: &Index, search: &mut Search, key: &Key) {
    pattern!(NUMBER = r"^test_\d{4,}_");
    if key.name.starts_with("test") {
        classes::find(search, Language::Ruby, key);
    }
    if search.has_found() {
        return;
    }
    let full = |text: &str| [CandidateTitle { text: words(text), form: TitleForm::Full }];
    if key.name.starts_with("test_") {
        // minitest-reporters gives all tests of a class the file of its first test, so the `file`
        // attribute is ignored.
        let class = if key.classname.is_empty() { &key.suite } else { &key.classname };
        index.find(search, &full(&format!("{class} {}", NUMBER.replace(&key.name, ""))), None);
    } else if search.hints.file.is_some() {
        let named = search.named_files.clone();
        index.find(search, &full(&key.name), Some(&named));
    } else if key.classname.ends_with("_spec") {
        let named = search.files.matching(&format!("{}.rb", key.classname.replace('.', "/")));
        index.find(search, &full(&key.name), Some(&named));
    }
}

/// RSpec puts no space between a class and `#method`, `.method` or `::Inner`.
fn words(text: &str) -> String {
    single_spaced(&text.replace([':', '.'], " ").replace('#', " # "))
}
