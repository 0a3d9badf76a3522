//! JavaScript and TypeScript: a test's full title is those of its groups and its own, joined.
//!
//! Runners and reporter templates differ in the joint, and in which attribute holds which part.

use std::collections::HashMap;

use super::{Candidate, File, Id, Package, before, definitions};
use crate::model::Key;
use crate::source::{Kind, Language, Title};

/// No real file nests deeper; the bound keeps a generated one cheap.
const MOST_GROUPS: usize = 64;

pub struct Index {
    /// By the last word of their title.
    by_last_word: HashMap<String, Vec<Id>>,
    /// Those whose last word is not known.
    open_ended: Vec<Id>,
}

/// A way to read a key as a title.
struct Reading {
    text: String,
    form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Full,
    /// The test's own title, without its groups'.
    Own,
    /// The classname and the name, which any runner's key can be read as. So the title's start must
    /// be known to fit.
    Joined,
}

/// How well a definition fits. A greater one is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    is_in_named_file: bool,
    known_length: usize,
    is_exact: bool,
    is_test: bool,
}

impl Index {
    pub fn new(files: &[File]) -> Self {
        let mut index = Self { by_last_word: HashMap::new(), open_ended: Vec::new() };
        for (id, definition) in definitions(files, |language| language != Language::Python) {
            let title = definition.title.map(words);
            let ending = title.pieces().next_back().unwrap_or_default();
            let last_word = ending.rsplit_once(' ').map(|(_, word)| word).or(title.as_literal());
            match last_word.filter(|word| !word.is_empty()) {
                _ if definition.kind == Kind::Helper => {}
                Some(word) => index.by_last_word.entry(word.to_owned()).or_default().push(id),
                None => index.open_ended.push(id),
            }
        }
        index
    }

    pub fn find<'a>(&self, files: &'a [File], key: &Key, hint: Option<&str>) -> Vec<Candidate<'a>> {
        // A case that is named after a file stands for that file failing to load.
        if is_script(&key.name) && (key.name.starts_with('/') || *key.name == *key.classname) {
            return Vec::new();
        }
        let named = [&*key.classname, &*key.suite]
            .into_iter()
            .find(|part| is_script(part) && *part != &*key.name);
        let named = hint.or(named).map(|path| path.replace('\\', "/"));
        let named =
            named.as_deref().map(|path| path.trim_start_matches("../").trim_start_matches("./"));

        let mut fits: Vec<(Fit, Id)> = Vec::new();
        for reading in readings(key, named.is_some()) {
            let last_word = reading.text.rsplit(' ').next().unwrap_or_default();
            let ids =
                self.by_last_word.get(last_word).into_iter().flatten().chain(&self.open_ended);
            fits.extend(ids.filter_map(|&id| Some((fit(files, id, &reading, named)?, id))));
        }
        let best = fits.iter().map(|&(fit, _)| fit).max();
        let candidate =
            |(_, id): (Fit, Id)| Candidate { id, package: Package::Above(&files[id.file].path) };
        fits.into_iter().filter(|&(fit, _)| Some(fit) == best).map(candidate).collect()
    }
}

/// Every reading accounts for the classname, so that a Java method `add` is not taken for `it('add')`.
fn readings(key: &Key, has_file: bool) -> Vec<Reading> {
    // node:test escapes a quote twice.
    let [suite, classname, name] =
        [&*key.suite, &*key.classname, &*key.name].map(|part| words(&part.replace("&quot;", "\"")));
    let full = |text: String| Reading { text, form: Form::Full };
    let joined = |outer: &str| words(&format!("{outer} {name}"));
    let mut readings = Vec::new();
    if name.starts_with(&classname) || name.ends_with(&classname) || is_script(&classname) {
        readings.push(full(name.clone()));
    }
    if classname == "test" {
        readings.push(full(joined(&suite)));
    } else if classname.ends_with(&name) && classname != name {
        readings.push(full(classname.clone()));
    }
    if has_file && classname != name {
        readings.push(Reading { text: name.clone(), form: Form::Own });
    }
    if classname != name && !classname.is_empty() && classname != "test" && !is_script(&classname) {
        readings.push(Reading { text: joined(&classname), form: Form::Joined });
    }
    readings
}

fn fit(files: &[File], id: Id, reading: &Reading, named: Option<&str>) -> Option<Fit> {
    let own = &id.get(files).title;
    let some_word = own.pieces().flat_map(str::split_whitespace).find(|word| !is_joint(word));
    if !reading.text.contains(some_word.unwrap_or_default()) {
        return None;
    }
    let path = &*files[id.file].path;
    let is_in_named_file = named.is_some_and(|named| is_same_file(path, named));

    let (title, is_shared) =
        if reading.form == Form::Own { (own.map(words), false) } else { full_title(files, id) };
    // Shared tests are defined in one file and reported under another.
    if named.is_some() && !is_in_named_file && !is_shared {
        return None;
    }
    if reading.form == Form::Joined && !is_in_named_file && title.pieces().next() == Some("") {
        return None;
    }
    // A title that is all holes fits any test, so it needs the report to name its file. A helper's
    // or a group's fits too many even then.
    let is_test = id.get(files).kind == Kind::Test;
    let is_vague = own.known_length() == 0 && (is_shared || !is_test || reading.form == Form::Own);
    if is_vague || (title.known_length() == 0 && !is_in_named_file) || !title.matches(&reading.text)
    {
        return None;
    }
    let is_exact = title.as_literal().is_some();
    Some(Fit { is_in_named_file, known_length: title.known_length(), is_exact, is_test })
}

/// The titles of a definition and its groups, and whether a helper function stands around it.
fn full_title(files: &[File], id: Id) -> (Title, bool) {
    let outward = std::iter::successors(Some(id.get(files)), |inner| {
        inner.parent.map(|definition| Id { definition, ..id }.get(files))
    });
    let chain: Vec<_> = outward.take(MOST_GROUPS).collect();
    let mut title = Title::default();
    for definition in chain.iter().rev() {
        if definition.kind == Kind::Helper {
            // Whoever calls it may add groups, or none.
            title.push_hole();
        } else {
            title.push(&definition.title);
        }
        title.push_text(" ");
    }
    (title.map(words), chain.last().is_some_and(|outermost| outermost.kind == Kind::Helper))
}

/// Either path may be the longer: one is from another machine, or relative to a package.
fn is_same_file(path: &str, named: &str) -> bool {
    before(path, named, '/').or(before(named, path, '/')).is_some()
}

fn is_script(text: &str) -> bool {
    Language::of(text).is_some_and(|language| language != Language::Python)
        && (text.contains(['/', '\\'])
            || text.matches('.').count() > 1
            || !text.starts_with(char::is_uppercase))
        && !text.split(['/', '\\']).next().is_some_and(|first| first.contains(' '))
}

/// `text` with one space between its words, and without the joints that runners put between titles.
fn words(text: &str) -> String {
    text.split_whitespace().filter(|word| !is_joint(word)).collect::<Vec<&str>>().join(" ")
}

fn is_joint(word: &str) -> bool {
    matches!(word, ">" | "›" | "/")
}
