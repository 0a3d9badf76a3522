//! Catch2: the name is `Test case/Section/Inner section`. The classname is the program's name and
//! then the fixture, or `global` if there is none.

use super::files::Id;
use super::search::Search;
use super::title_entries::{TitleEntry, TitleRules};
use super::titles::{CandidateTitle, Index, TitleForm};
use crate::model::Key;
use crate::model::words::single_spaced;
use crate::source::{CATCH2_MARKERS, Language, dotted};

pub const TITLE_RULES: TitleRules =
    TitleRules { separator: "/", ..TitleRules::of_specs(Language::Cpp, CATCH2_MARKERS, words) };

pub fn find(index: &Index, search: &mut Search, key: &Key) {
    let files = search.files;
    let classname = dotted(&key.classname);
    let class = classname.rsplit('.').next().unwrap_or_default();
    // CTest runs each test case by itself, and has its title in both attributes.
    let is_from_ctest = *key.classname == *key.name;
    let is_in_class = |id: Id, entry: &TitleEntry| {
        let file = &files[id.file];
        if is_from_ctest {
            return files[id].parent.is_none();
        }
        let test_case = file.outline().outward(id.definition).last();
        // With `--filenames-as-tags`, the file's name stands in for `global`.
        let stem = file.path[file.folder().len()..].split('.').next();
        match test_case.and_then(|test_case| test_case.details.bases.first()) {
            Some(fixture) => fixture.name == class,
            None => class == "global" || (Some(class) == stem && !entry.is_shared),
        }
    };
    let candidate = CandidateTitle { text: words(&key.name), form: TitleForm::Full };
    index.find_among(search, &[candidate], None, is_in_class);
}

/// Catch2 trims each title, and a title may have slashes of its own.
fn words(text: &str) -> String {
    single_spaced(&text.replace('/', " / "))
}
