//! Starts `go test` with `-json`, and selects tests for it by package and pattern.

use std::collections::BTreeSet;

use super::Go;
use super::listener::{GoListener, GoOutput};
use crate::runners::Runner;
use crate::runners::launch::{
    Abilities, Capture, ExperimentMode, Experimenter, Launch, Launcher, OrderChoice, Request,
    SelectedTest,
};
use crate::runners::project::ProjectFolder;

/// The flags of `go test` and `go build` that take no value.
const SWITCHES: &[&str] = &[
    "a",
    "artifacts",
    "asan",
    "benchmem",
    "buildvcs",
    "c",
    "cover",
    "failfast",
    "fullpath",
    "json",
    "linkshared",
    "modcacherw",
    "msan",
    "n",
    "race",
    "short",
    "trimpath",
    "v",
    "work",
    "x",
];

impl Launcher for Go {
    fn recognise(&self, words: &[&str]) -> Option<usize> {
        words.starts_with(&["go", "test"]).then_some(2)
    }

    fn usual_command(&self, _: &ProjectFolder) -> String {
        "go test ./...".to_owned()
    }

    fn can_shuffle(&self) -> bool {
        true
    }

    /// Each package gets a process of its own. A `-run` pattern applies to all packages, and two of
    /// them may have a test with the same name.
    fn batch_of(&self, test: &SelectedTest) -> String {
        test.key.suite.to_string()
    }

    fn launch(&self, request: &Request) -> Launch {
        let given = GoArguments::parse(request);
        let output = match (given.is_on("json"), given.is_on("v") || given.value("bench").is_some())
        {
            (true, _) => GoOutput::Json,
            (_, true) => GoOutput::Verbose,
            _ => GoOutput::Quiet { has_package_list: !given.packages.is_empty() },
        };
        let fails_fast = given.is_on("failfast") && request.experiment.is_none();
        let mut ours = vec!["-json".to_owned()];
        if request.is_partial() && given.value("coverprofile").is_some() {
            ours.push(format!("-coverprofile={}", request.path_of("cover.out")));
        }
        Launch {
            arguments: given.for_request(request, ours),
            capture: Capture::Stdout,
            failure_codes: &[1],
            ..Launch::new(request, GoListener::new(output, fails_fast))
        }
    }

    fn experimenter(&self) -> Option<&dyn Experimenter> {
        Some(self)
    }
}

impl Experimenter for Go {
    fn abilities(&self) -> Abilities {
        Abilities { order: OrderChoice::BySeed, repeats: true, ..Abilities::default() }
    }

    fn process_of(&self, test: &SelectedTest) -> String {
        self.batch_of(test)
    }

    /// The group of a subtest is its top-level test function. The subtest cannot run without that
    /// function, which may be the real culprit.
    fn group_of(&self, test: &SelectedTest) -> Option<String> {
        self.parents(&test.key.name).first().map(|&top| top.to_owned())
    }

    fn own_arguments(&self, request: &Request) -> Vec<String> {
        GoArguments::parse(request).for_request(request, Vec::new())
    }
}

/// `go test FLAGS PACKAGES FLAGS -args …`. If a flag is given twice, the last one counts.
struct GoArguments {
    from_variable: Vec<String>,
    before: Vec<String>,
    packages: Vec<String>,
    after: Vec<String>,
    for_the_test: Vec<String>,
}

impl GoArguments {
    fn parse(request: &Request) -> Self {
        let words = request.arguments;
        let end = words.iter().position(|word| ["-args", "--args", "--"].contains(&&**word));
        let (own, for_the_test) = words.split_at(end.unwrap_or(words.len()));
        let mut start = 0;
        while let Some(name) = own.get(start).and_then(|word| flag_name(word)) {
            start += if name.contains('=') || SWITCHES.contains(&name) { 1 } else { 2 };
        }
        let (before, rest) = own.split_at(start.min(own.len()));
        let (packages, after) =
            rest.split_at(rest.iter().take_while(|it| flag_name(it).is_none()).count());
        let variable = (request.variable)("GOFLAGS").unwrap_or_default();
        Self {
            from_variable: variable.split_whitespace().map(str::to_owned).collect(),
            before: before.to_vec(),
            packages: packages.to_vec(),
            after: after.to_vec(),
            for_the_test: for_the_test.to_vec(),
        }
    }

    /// Gives the user's arguments, with `ours` and then the flags that select and order the request's
    /// tests.
    fn for_request(mut self, request: &Request, mut ours: Vec<String>) -> Vec<String> {
        let mut groups: &[String] = &[];
        if let Some(ExperimentMode::InOrder { groups: loaded, .. }) = request.experiment {
            groups = loaded;
            let is_twice = matches!(request.tests(), [first, second] if first == second);
            ours.push(format!("-count={}", 1 + usize::from(is_twice)));
            ours.extend(self.is_on("failfast").then(|| "-failfast=false".to_owned()));
            ours.extend(self.is_on("shuffle").then(|| "-shuffle=off".to_owned()));
        } else if request.bypasses_cache && self.value("count").is_none() {
            ours.push("-count=1".to_owned());
        }
        ours.extend(request.seed.map(|seed| format!("-shuffle={seed}")));
        if let tests @ [first, ..] = request.tests() {
            let mut pattern = pattern(tests, self.value("run").as_deref());
            let has_test =
                |group: &String| tests.iter().any(|it| Go.group_of(it).as_ref() == Some(group));
            for group in groups.iter().filter(|group| !has_test(group)) {
                // This runs the function but none of its subtests, since no subtest has an empty name.
                pattern += &format!("|^{}$/^$", regex::escape(group));
            }
            ours.push(format!("-run={pattern}"));
            ours.extend(self.value("bench").map(|_| "-bench=".to_owned()));
            // Go has no name for a package that is given as a list of files.
            if &*first.key.suite != "command-line-arguments" {
                self.packages = vec![first.key.suite.to_string()];
            }
        }
        [self.before, self.packages, self.after, ours, self.for_the_test].concat()
    }

    fn value(&self, wanted: &str) -> Option<String> {
        let words =
            Vec::from_iter(self.from_variable.iter().chain(&self.before).chain(&self.after));
        words.iter().enumerate().rev().find_map(|(at, word)| match flag_name(word)? {
            name if name == wanted && SWITCHES.contains(&name) => Some("true".to_owned()),
            name if name == wanted => words.get(at + 1).map(|&value| value.clone()),
            name => Some(name.strip_prefix(wanted)?.strip_prefix('=')?.to_owned()),
        })
    }

    fn is_on(&self, switch: &str) -> bool {
        self.value(switch).is_some_and(|value| value != "false")
    }
}

fn flag_name(word: &str) -> Option<&str> {
    let name = word.strip_prefix('-')?.trim_start_matches('-');
    Some(name.strip_prefix("test.").unwrap_or(name))
}

/// The `-run` pattern for `tests`. Go splits both a pattern and a test's name at each slash, and
/// matches them part by part.
///
/// A test that has failed only through its subtests runs only those. Any other runs with all the subtests
/// that the user's own pattern allows, since its own failure may depend on them.
fn pattern(tests: &[SelectedTest], of_user: Option<&str>) -> String {
    let parents: BTreeSet<&str> =
        tests.iter().flat_map(|test| Go.parents(&test.key.name)).collect();
    // A pattern with groups or alternatives may have slashes that do not split it.
    let of_user = of_user.filter(|it| !it.contains(['|', '[', '\\'])).unwrap_or_default();
    let alternative = |name: &str| {
        let parts =
            Vec::from_iter(name.split('/').map(|part| format!("^{}$", regex::escape(part))));
        let deeper = of_user.split('/').skip(parts.len()).map(str::to_owned);
        Vec::from_iter(parts.into_iter().chain(deeper)).join("/")
    };
    let is_whole =
        |test: &&SelectedTest| test.has_own_failure || !parents.contains(&*test.key.name);
    let whole = BTreeSet::from_iter(tests.iter().filter(is_whole).map(|test| &*test.key.name));
    let names =
        whole.iter().copied().filter(|name| !Go.parents(name).iter().any(|it| whole.contains(it)));
    Vec::from_iter(names.map(alternative)).join("|")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Key;

    fn arguments(typed: &str, names: &[&str]) -> String {
        let test = |name: &&str| SelectedTest {
            id: String::new(),
            key: Key::new("x.io/a", "x.io/a", name),
            has_own_failure: name.ends_with("Own"),
        };
        let request = Request {
            arguments: &shlex::split(typed).unwrap(),
            earlier_words: &[],
            only: Some(&Vec::from_iter(names.iter().map(test))),
            experiment: None,
            may_wait: false,
            seed: None,
            bypasses_cache: true,
            runs_to_the_end: false,
            has_colours: false,
            folder: "",
            scratch: "",
            variable: &|_| None,
            read: &|_| None,
        };
        Go.launch(&request).arguments.join(" ")
    }

    #[test]
    fn a_retry_keeps_the_flags_and_replaces_the_packages() {
        assert_eq!(
            arguments("-race -tags e2e ./a ./b -timeout 1m -args -x", &["TestA"]),
            "-race -tags e2e x.io/a -timeout 1m -json -count=1 -run=^TestA$ -args -x"
        );
        assert_eq!(arguments("-count 3", &["TestA"]), "-count 3 x.io/a -json -run=^TestA$");
    }

    #[test]
    fn a_subtest_is_selected_without_its_siblings() {
        let pattern =
            |typed, names| arguments(typed, names).rsplit_once("-run=").unwrap().1.to_owned();
        assert_eq!(
            pattern("", &["TestA", "TestA/f(x)|y", "TestB"]),
            r"^TestA$/^f\(x\)\|y$|^TestB$"
        );
        assert_eq!(pattern("", &["TestOwn", "TestOwn/a"]), "^TestOwn$");
        assert_eq!(pattern("-run Test/fast", &["TestA"]), "^TestA$/fast");
    }
}
