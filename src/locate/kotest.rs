//! Kotest: the classname is the spec's class. Gradle's name is the test's own title, Surefire's is
//! `container/test`, and that of Kotest's own reporter is `container -- test`.

use super::classes;
use super::files::Id;
use super::search::Search;
use super::title_entries::{TitleEntry, TitleRules};
use super::titles::{CandidateTitle, Index, TitleForm};
use crate::model::{Key, pattern};
use crate::source::{Definition, KOTEST_MARKER, Kind, Language};

pub const TITLE_RULES: TitleRules = TitleRules {
    may_omit_groups: true,
    ..TitleRules::of_specs(Language::Java, &[KOTEST_MARKER], words)
};

/// Returns whether the key's class is a Kotest spec. The functions of a spec are never tests, so
/// the caller must not look among them.
pub fn find(index: &Index, search: &mut Search, key: &Key) -> bool {
    let files = search.files;
    if classes::is_class_failure(key) {
        return false;
    }
    let specs = |classname: &str| {
        let mut lineages = classes::lineages(search, Language::Kotlin, classname);
        lineages.retain(|lineage| is_spec(search, lineage));
        lineages
    };
    let (lineages, name) = match specs(&key.classname) {
        // Under Surefire, version 4 has the container's title as the classname.
        none if none.is_empty() && key.suite != key.classname && key.suite.contains('.') => {
            (specs(&key.suite), format!("{} -- {}", key.classname, key.name))
        }
        lineages => (lineages, key.name.to_string()),
    };
    let has_separator = name.contains(" -- ") || name.contains('/');
    for lineage in &lineages {
        search.container = Some(lineage[0].file);
        // Any spec may include a test factory, so a factory's test is only a guess: it would also
        // fit a test that was removed from this spec.
        let may_guess = search.may_guess();
        let is_in_spec = |id: Id, entry: &TitleEntry| {
            // Without a separator, a name that begins with a container's title may belong to a test
            // in any other container.
            if entry.is_guess && !entry.is_own && !has_separator {
                return false;
            }
            let mut around = std::iter::successors(Some(id), |&id| Some(id.to(files[id].parent?)));
            match around.find(|&id| files[id].kind == Kind::Group) {
                Some(class) if lineage.contains(&class) => true,
                _ => entry.is_shared && may_guess,
            }
        };
        // Kotest numbers the tests that repeat a title.
        pattern!(NUMBER = r"(^|-- |/)\(\d+\) ");
        let plain = NUMBER.replace_all(&name, "$1");
        let candidates = [&*name, &*plain].map(|name| {
            [TitleForm::Full, TitleForm::Own].map(|form| CandidateTitle { text: words(name), form })
        });
        let named: Vec<usize> = lineage.iter().map(|class| class.file).collect();
        index.find_among(search, candidates.as_flattened(), Some(&named), is_in_spec);
    }
    !lineages.is_empty()
}

/// An `AnnotationSpec` does not count, since its tests are functions.
fn is_spec(search: &Search, lineage: &[Id]) -> bool {
    let files = search.files;
    let has_member = |holds: fn(&Definition) -> bool| {
        let members = |class: &Id| files[class.file].outline().children(Some(class.definition));
        lineage.iter().flat_map(members).any(|(_, member)| holds(member))
    };
    let importers = files.declaring(Language::Java, KOTEST_MARKER);
    !has_member(|member| member.details.is_marked)
        && (lineage.iter().any(|class| importers.binary_search(&class.file).is_ok())
            || has_member(|member| matches!(member.kind, Kind::Spec | Kind::SpecGroup)))
}

/// Drops separators and prefixes such as `Given:`, since they depend on the reporter and its
/// settings.
fn words(text: &str) -> String {
    const LEFT_OUT: [&str; 11] = [
        "--",
        "Given:",
        "When:",
        "Then:",
        "And:",
        "Context:",
        "Describe:",
        "It:",
        "Feature:",
        "Scenario:",
        "Expect:",
    ];
    let words = text.split(|letter: char| letter.is_whitespace() || letter == '/');
    words.filter(|word| !word.is_empty() && !LEFT_OUT.contains(word)).collect::<Vec<_>>().join(" ")
}
