//! Pest: the name is `` `group` → it adds with data set "(1)" ``, and the classname is made of the
//! file's path.

use super::classes;
use super::files::Files;
use super::search::Search;
use super::title_entries::TitleRules;
use super::titles::{CandidateTitle, Index, TitleForm};
use crate::model::words::single_spaced;
use crate::model::{Key, pattern};
use crate::source::{Language, PEST_MARKERS};

pub const TITLE_RULES: TitleRules =
    TitleRules { separator: " → ", ..TitleRules::of_specs(Language::Php, PEST_MARKERS, words) };

pub fn find(index: &Index, search: &mut Search, key: &Key) {
    // Version 1 writes `with (1)` for a row that has no name. A title may contain these words too,
    // so the name is cut at each place where they occur.
    pattern!(DATA_SET = r#" with (?:data set [#"]|\()"#);
    const MAX_CUTS: usize = 8;
    let cuts = DATA_SET.find_iter(&key.name).take(MAX_CUTS).map(|cut| &key.name[..cut.start()]);
    let titles: Vec<&str> = cuts.chain([&*key.name]).collect();

    // Pest runs PHPUnit's classes too, and reports their methods as sentences.
    if let [title, _, ..] = titles[..] {
        classes::find(search, Language::Php, &Key { name: title.into(), ..key.clone() });
    }
    let mut named = search.named_files.clone();
    if named.is_empty() {
        named = files_of_class(search.files, &key.classname);
    }
    if !search.has_found() && !named.is_empty() {
        let full = |title: &&str| CandidateTitle { text: words(title), form: TitleForm::Full };
        index.find(search, &titles.iter().map(full).collect::<Vec<_>>(), Some(&named));
    }
}

/// Since version 2, the `file` attribute is `tests/CartTest.php::it adds`.
pub fn without_title(file: &str) -> &str {
    file.split_once("::").map_or(file, |(path, _)| path)
}

/// `Tests.Unit.CartTest` is `tests/Unit/CartTest.php`.
fn files_of_class(files: &Files, classname: &str) -> Vec<usize> {
    let Some((first, rest)) = classname.split_once('.') else { return Vec::new() };
    let in_folder =
        |first: &str| files.matching(&format!("{first}/{}.php", rest.replace('.', "/")));
    [first, &first.to_lowercase()].map(in_folder).concat()
}

fn words(text: &str) -> String {
    single_spaced(&text.replace('`', ""))
}
