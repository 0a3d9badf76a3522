//! JavaScript and TypeScript: runners and reporter templates differ in the separator between
//! titles, and in which attribute holds which part.

use super::search::Search;
use super::title_entries::TitleRules;
use super::titles::{CandidateTitle, Index, TitleForm};
use crate::model::Key;
use crate::source::Language;

pub const TITLE_RULES: TitleRules = TitleRules::of_all(Language::JavaScript, words);

pub fn find(index: &Index, search: &mut Search, key: &Key) {
    // A case that is named after a file stands for that file failing to load.
    if is_script(&key.name) && (key.name.starts_with('/') || *key.name == *key.classname) {
        return;
    }
    let in_key = [&*key.classname, &*key.suite]
        .into_iter()
        .find(|part| is_script(part) && *part != &*key.name);
    let named = search.hints.file.or(in_key).map(|path| search.files.matching(path));
    let candidates = candidates(key, named.is_some(), is_from_node_test(key, search.hints.file));
    index.find(search, &candidates, named.as_deref());
}

/// node:test has the groups' titles in the suite. Its classname is `test`, or in version 26 those
/// titles with dots between them, and that version also names the file.
fn is_from_node_test(key: &Key, file: Option<&str>) -> bool {
    let has_groups = || key.classname.replace(" / ", ".") == key.suite.replace(" / ", ".");
    &*key.classname == "test"
        || file.is_some_and(|file| !file.ends_with(&*key.classname) && has_groups())
}

/// The titles that a key may stand for. Each takes the classname into account, so that a Java
/// method `add` is not taken for `it('add')`.
fn candidates(key: &Key, has_file: bool, is_from_node_test: bool) -> Vec<CandidateTitle> {
    // node:test escapes a quote twice.
    let [suite, classname, name] =
        [&*key.suite, &*key.classname, &*key.name].map(|part| words(&part.replace("&quot;", "\"")));
    let full = |text: String| CandidateTitle { text, form: TitleForm::Full };
    let joined = |outer: &str| words(&format!("{outer} {name}"));
    let mut candidates = Vec::new();
    if name.starts_with(&classname) || name.ends_with(&classname) || is_script(&classname) {
        candidates.push(full(name.clone()));
    }
    if is_from_node_test {
        candidates.push(full(joined(&suite)));
    } else if classname.ends_with(&name) && classname != name {
        candidates.push(full(classname.clone()));
    }
    if has_file && classname != name && !is_from_node_test {
        candidates.push(CandidateTitle { text: name.clone(), form: TitleForm::Own });
    }
    if classname != name && !classname.is_empty() && !is_from_node_test && !is_script(&classname) {
        candidates.push(CandidateTitle { text: joined(&classname), form: TitleForm::Joined });
    }
    candidates
}

fn is_script(text: &str) -> bool {
    Language::of(text).map(Language::ecosystem) == Some(Language::JavaScript)
        && (text.contains(['/', '\\'])
            || text.matches('.').count() > 1
            || !text.starts_with(char::is_uppercase))
        && !text.split(['/', '\\']).next().is_some_and(|first| first.contains(' '))
}

/// `text` with one space between its words, and without the separators that runners put between
/// titles.
fn words(text: &str) -> String {
    text.split_whitespace().filter(|word| !is_separator(word)).collect::<Vec<&str>>().join(" ")
}

fn is_separator(word: &str) -> bool {
    matches!(word, ">" | "›" | "/")
}
