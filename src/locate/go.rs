//! Go: the classname is a package's import path, and the name a function and then its subtests.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::files::{Files, Id, before};
use super::narrow::{best, only};
use super::search::Search;
use crate::model::{Key, pattern};
use crate::source::{Definition, Kind, Language, Manifest};

/// A subtest's title may contain slashes, so the name is split at each slash in turn, up to this
/// many.
const MAX_CUTS: usize = 8;

/// The Go packages that have tests, indexed by the last part of their import path.
#[derive(Default)]
pub struct GoPackages(OnceLock<HashMap<String, Vec<Package>>>);

struct Package {
    /// If there is no `go.mod` above the package, this is only its folder.
    import_path: String,
    /// The import path without the module's `/v2`, which is how Go names it outside module mode.
    unversioned: String,
    is_in_module: bool,
    /// Its test files, in order.
    files: Vec<usize>,
}

/// How much of a subtest's name could be matched to the source.
#[derive(Clone, Copy)]
struct SubtestMatch {
    /// How much of the name is written in the source.
    known_length: usize,
    /// The innermost definition that names a part of it.
    place: Id,
    /// Whether `place` names the last part of the name.
    is_whole: bool,
}

impl GoPackages {
    pub fn find(&self, search: &mut Search, key: &Key) {
        let (function, subtests) = key
            .name
            .split_once('/')
            .map_or((&*key.name, None), |(function, rest)| (function, Some(rest)));
        if !["Test", "Example", "Fuzz", "Benchmark"]
            .iter()
            .any(|prefix| function.starts_with(prefix))
        {
            return;
        }
        let files = search.files;
        for package in self.matching(files, key) {
            search.container = Some(package.files[0]);
            for test in package.functions(files, function, false) {
                let matched = subtests.map(|rest| package.match_subtests(files, test, rest));
                let matched = matched.filter(|matched| matched.is_whole || search.may_guess());
                search.offer_all(
                    matched.map(|matched| matched.place).or(subtests.is_none().then_some(test)),
                );
            }
        }
    }

    fn matching(&self, files: &Files, key: &Key) -> Vec<&Package> {
        let all = self.0.get_or_init(|| packages(files));
        // Reporters can shorten either attribute to its last parts.
        let named = if key.suite.ends_with(&*key.classname) { &key.suite } else { &key.classname };
        let fit = |package: &Package| {
            let is_it = |own: &String| *own == **named;
            let own = &package.import_path;
            let is_below =
                !package.is_in_module && (own.is_empty() || before(named, own, '/').is_some());
            let fits = is_below || is_it(&package.unversioned) || before(own, named, '/').is_some();
            fits.then(|| (is_it(own), is_it(&package.unversioned), own.len().min(named.len())))
        };
        let last = last_part(without_version(named));
        let alike = [last, ""].into_iter().filter_map(|last| all.get(last)).flatten();
        best(alike.filter_map(|package| Some((package, fit(package)?))))
    }
}

fn without_version(path: &str) -> &str {
    pattern!(VERSION = r"/v\d+$");
    VERSION.find(path).map_or(path, |version| &path[..version.start()])
}

fn last_part(import_path: &str) -> &str {
    import_path.rsplit('/').next().unwrap_or_default()
}

fn packages(files: &Files) -> HashMap<String, Vec<Package>> {
    let mut by_folder: HashMap<&str, Vec<usize>> = HashMap::default();
    for &file in files
        .of_ecosystem(Language::Go)
        .iter()
        .filter(|&&file| files[file].path.ends_with("_test.go"))
    {
        by_folder.entry(files[file].folder()).or_default().push(file);
    }
    let mut packages: HashMap<String, Vec<Package>> = HashMap::default();
    for (folder, tests) in by_folder {
        let ends = folder.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]);
        let in_module = ends.map(|at| folder.split_at(at)).find_map(|(above, rest)| {
            match files[files.at(&format!("{above}go.mod"))?].manifest()? {
                Manifest::GoModule { path } => Some((path.as_str(), rest)),
                Manifest::Crate { .. } => None,
            }
        });
        let (module, rest) = in_module.unwrap_or(("", folder));
        let [import_path, unversioned] = [module, without_version(module)]
            .map(|module| format!("{module}/{rest}").trim_matches('/').to_owned());
        let last = last_part(without_version(&import_path)).to_owned();
        packages.entry(last).or_default().push(Package {
            import_path,
            unversioned,
            is_in_module: in_module.is_some(),
            files: tests,
        });
    }
    packages
}

impl Package {
    fn functions(&self, files: &Files, name: &str, are_methods: bool) -> Vec<Id> {
        let declares = |file: &&usize| {
            files[**file].declared().binary_search_by(|one| (**one).cmp(name)).is_ok()
        };
        let in_file = |&file: &usize| files.members(file, None, name);
        let named = self.files.iter().filter(declares).flat_map(in_file);
        named
            .filter(|&id| {
                files[id].kind == Kind::Test && files[id].details.is_marked == are_methods
            })
            .collect()
    }

    /// Matches the subtest names in `rest`, starting from the test function `test`.
    fn match_subtests(&self, files: &Files, test: Id, rest: &str) -> SubtestMatch {
        let direct = subtest(files, test, test, rest, MAX_CUTS);
        // testify runs the methods of a suite, and of the suites that it embeds, as subtests.
        let (name, rest) =
            rest.split_once('/').map_or((rest, None), |(name, rest)| (name, Some(rest)));
        let (name, number) = without_number(name);
        let methods = if direct.known_length == 0 && name.starts_with("Test") {
            self.functions(files, name, true)
        } else {
            Vec::new()
        };
        let of_suite = |suite| {
            methods.iter().copied().find(|&method| files[method].details.bases.contains(suite))
        };
        let own: Vec<Id> = files[test].details.bases.iter().filter_map(of_suite).collect();
        // One suite may be run several times.
        let own = own.get(if own.len() == 1 { 0 } else { number }).copied();
        match (own.or_else(|| only(methods.clone())), rest) {
            (Some(method), Some(rest)) => subtest(files, method, method, rest, MAX_CUTS),
            (Some(method), None) => {
                SubtestMatch { known_length: name.len(), place: method, is_whole: true }
            }
            (None, _) => direct,
        }
    }
}

/// Matches `name` against the nested `Run` calls in `parent`. If no single match is best, the
/// result is `place`.
fn subtest(files: &Files, parent: Id, place: Id, name: &str, max_cuts: usize) -> SubtestMatch {
    let outline = files[parent.file].outline();
    // A title with holes has no name to look it up by.
    let inside = |parent: usize, kind: Kind, title: &str| {
        let named = |name| files[place.file].members(Some(parent), name);
        let mut found: Vec<(usize, &Definition)> = named(title)
            .iter()
            .chain(named(""))
            .map(|&at| (at, &outline.definitions[at]))
            .collect();
        found.retain(|(_, one)| one.kind == kind);
        found.sort_by_key(|&(at, _)| at);
        found.dedup_by_key(|&mut (at, _)| at);
        found
    };
    let mut matches: Vec<SubtestMatch> = Vec::new();
    let cuts = name.match_indices('/').map(|(at, _)| at).take(max_cuts).chain([name.len()]);
    for (title, rest) in cuts.map(|at| name.split_at(at)) {
        // Returns the definitions that fit a title, each with its `Run` call. If the rows of a
        // table cannot be told apart, the call itself is the definition.
        let fitting = |title: &str| {
            let mut fitting: Vec<(usize, usize)> = Vec::new();
            for (call, written) in inside(parent.definition, Kind::Test, title) {
                let rows = inside(call, Kind::Row, title)
                    .into_iter()
                    .filter(|(_, row)| row.title.matches(title));
                let (exact, open): (Vec<_>, Vec<_>) =
                    rows.partition(|(_, row)| row.title.as_literal().is_some());
                match (&exact[..], &open[..]) {
                    ([], [(row, only)])
                        if only.title.known_length() > written.title.known_length() =>
                    {
                        fitting.push((*row, call))
                    }
                    ([], _) => fitting.extend(written.title.matches(title).then_some((call, call))),
                    _ => fitting.extend(exact.iter().map(|&(row, _)| (row, call))),
                }
            }
            fitting
        };
        // Go numbers the subtests that repeat a title, and those that have none.
        let (plain, number) = without_number(title);
        let is_exact =
            |&(at, _): &(usize, usize)| outline.definitions[at].title.as_literal().is_some();
        let alike = fitting(plain);
        let exact: Vec<(usize, usize)> = alike.iter().copied().filter(is_exact).collect();
        let is_in_loop = exact.len() == 1 && exact[0].0 == exact[0].1;
        let chosen = exact.get(if is_in_loop { 0 } else { number }).map(|&one| vec![one]);
        let as_written = || if plain == title { alike.clone() } else { fitting(title) };
        for (at, call) in chosen.unwrap_or_else(as_written) {
            let own = &outline.definitions[at].title;
            let known_length = own.known_length() + usize::from(own.as_literal().is_some());
            let here = if known_length > 0 { parent.to(at) } else { place };
            let matched = match rest.strip_prefix('/') {
                Some(rest) => subtest(files, parent.to(call), here, rest, max_cuts.div_ceil(2)),
                None => SubtestMatch { known_length: 0, place: here, is_whole: known_length > 0 },
            };
            matches.push(SubtestMatch {
                known_length: known_length + matched.known_length,
                ..matched
            });
        }
    }
    let matches = best(matches.into_iter().map(|matched| (matched, matched.known_length)));
    let agreed =
        matches.first().filter(|first| matches.iter().all(|other| other.place == first.place));
    agreed.copied().unwrap_or(SubtestMatch { known_length: 0, place, is_whole: false })
}

/// Splits off the number that Go appends to a repeated title, so `adds#02` gives `adds` and 2.
fn without_number(title: &str) -> (&str, usize) {
    pattern!(NUMBERED = r"#\d{2,6}$");
    let numbered = NUMBERED
        .find(title)
        .and_then(|found| Some((&title[..found.start()], found.as_str()[1..].parse().ok()?)));
    numbered.unwrap_or((title, 0))
}
