//! Ginkgo: the classname is the description given to `RunSpecs`, and the name is the titles of the
//! containers and the spec. Version 2 writes `[It] Cart adds [label]`, and version 1 `Cart adds`.

use super::files::Id;
use super::search::Search;
use super::title_entries::{TitleEntry, TitleRules};
use super::titles::{CandidateTitle, Index, TitleForm};
use crate::model::words::single_spaced;
use crate::model::{Key, pattern};
use crate::source::{GINKGO_MARKER, Kind, Language};

pub const TITLE_RULES: TitleRules =
    TitleRules::of_specs(Language::Go, &[GINKGO_MARKER], single_spaced);

pub fn find(index: &Index, search: &mut Search, key: &Key) {
    pattern!(NODE_TYPE = r"^\[(?:It|(\w*(?:Before|After)Suite))\]");
    pattern!(LABELS = r" \[[^\[\]]*\]$");
    if key.classname != key.suite {
        return;
    }
    let files = search.files;
    let suites = files.declaring(Language::Go, &format!("\"{}\"", key.classname));
    if suites.is_empty() && !NODE_TYPE.is_match(&key.name) {
        return;
    }
    // Ginkgo reports only specs, never containers. A suite runs the specs of another package only
    // if it can import them, which rules out that package's `_test.go` files.
    let is_in_suite = |id: Id, _: &TitleEntry| {
        let file = &files[id.file];
        let is_beside = |&suite: &usize| files[suite].folder() == file.folder();
        files[id].kind == Kind::Spec
            && (suites.is_empty()
                || !file.path.ends_with("_test.go")
                || suites.iter().any(is_beside))
    };
    let title = NODE_TYPE.replace(&key.name, "$1");
    // A title may itself end in brackets.
    let candidates = [&*title, &*LABELS.replace(&title, "")]
        .map(|text| CandidateTitle { text: single_spaced(text), form: TitleForm::Full });
    index.find_among(search, &candidates, None, is_in_suite);
}
