//! `cargo test`. It writes no report, so only `run` has its results. A test gets the key and the failure
//! text that nextest gives it, so both have one history.

mod harness;
mod listener;

use std::collections::BTreeSet;

use super::Runner;
use super::launch::{
    Abilities, Capture, ExperimentMode, Experimenter, Launch, Launcher, OrderChoice, Request,
    SelectedTest, flag_value, without_flags,
};
use super::project::ProjectFolder;
use harness::DOCTESTS;
use listener::CargoListener;

/// The flags that choose which of a package's targets to test.
const TARGET_FLAGS: &[&str] = &[
    "--all-targets",
    "--bench",
    "--benches",
    "--bin",
    "--bins",
    "--doc",
    "--example",
    "--examples",
    "--lib",
    "--test",
    "--tests",
];

pub struct Cargo;

impl Runner for Cargo {
    fn id(&self) -> &'static str {
        "cargo"
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }
}

impl Launcher for Cargo {
    fn recognise(&self, words: &[&str]) -> Option<usize> {
        let at = subcommand_of_cargo(words)?;
        ["test", "t"].contains(&words[at]).then_some(at + 1)
    }

    fn usual_command(&self, _: &ProjectFolder) -> String {
        "cargo test".to_owned()
    }

    /// Cargo cannot run doctests together with a choice of other targets.
    fn batch_of(&self, test: &SelectedTest) -> String {
        test.key.suite.ends_with(DOCTESTS).to_string()
    }

    fn launch(&self, request: &Request) -> Launch {
        let [own, for_tests] = arguments_for(request);
        let words = Vec::from_iter(for_tests.iter().map(String::as_str));
        let threads = flag_value(&words, &["--test-threads"]).map(str::to_owned);
        let threads = threads
            .or_else(|| (request.variable)("RUST_TEST_THREADS"))
            .and_then(|it| it.parse().ok());
        let format = request.value_of(&["--message-format"]).unwrap_or_default();
        let shows_json = format.starts_with("json");
        let listener =
            CargoListener::new(for_tests.clone(), threads, shows_json, request.has_colours);
        let mut launch = Launch {
            arguments: [own, vec!["--".to_owned()], for_tests].concat(),
            variables: vec![("CARGO_TERM_QUIET", "false".to_owned())],
            capture: Capture::StdoutAndStderr,
            failure_codes: &[101],
            ..Launch::new(request, listener)
        };
        launch.remove_flags(&["--format"]);
        // Otherwise a failure keeps the later targets from being tested.
        launch.add_flags(["--no-fail-fast"]);
        if !shows_json {
            let short = if format == "short" { ",json-diagnostic-short" } else { "" };
            launch.remove_flags(&["--message-format"]);
            launch.add_flags([format!("--message-format=json-render-diagnostics{short}")]);
        }
        if request.has_colours
            && (request.variable)("CARGO_TERM_COLOR").is_none_or(|it| it == "auto")
        {
            launch.variables.push(("CARGO_TERM_COLOR", "always".to_owned()));
        }
        launch
    }

    fn experimenter(&self) -> Option<&dyn Experimenter> {
        Some(self)
    }
}

impl Experimenter for Cargo {
    fn abilities(&self) -> Abilities {
        Abilities { order: OrderChoice::Fixed, has_threads: true, ..Abilities::default() }
    }

    /// Each doctest is a program of its own.
    fn process_of(&self, test: &SelectedTest) -> String {
        if test.key.suite.ends_with(DOCTESTS) {
            test.id.clone()
        } else {
            test.key.suite.to_string()
        }
    }

    fn own_arguments(&self, request: &Request) -> Vec<String> {
        arguments_for(request).join(&"--".to_owned())
    }
}

/// Cargo's own arguments, and those for the tests.
fn arguments_for(request: &Request) -> [Vec<String>; 2] {
    let end = request.arguments.iter().position(|word| word == "--");
    let (own, for_tests) = request.arguments.split_at(end.unwrap_or(request.arguments.len()));
    // `--no-fail-fast` is added again later. The quiet flags are dropped, because Cargo and the tests
    // would not print the names that we need.
    let is_kept =
        |word: &&String| !["-q", "--quiet", "--", "--no-fail-fast"].contains(&word.as_str());
    let [mut own, mut for_tests] =
        [own, for_tests].map(|all| Vec::from_iter(all.iter().filter(is_kept).cloned()));
    if let Some(tests @ [first, ..]) = request.only {
        let targets = BTreeSet::from_iter(tests.iter().map(|test| target_flag(&test.key.suite)));
        own.extend(targets.into_iter().filter(|_| !request.has(TARGET_FLAGS)));
        match first.key.suite.ends_with(DOCTESTS) {
            // rustdoc splits a filter at its spaces, so a doctest can be selected only by the name of
            // the item that it documents.
            true => for_tests.extend(
                tests
                    .iter()
                    .filter_map(|it| Some(it.key.name.split_whitespace().next_back()?.to_owned())),
            ),
            false => for_tests.extend(tests.iter().map(|test| test.key.name.to_string())),
        }
        let is_exact = request.has(&["--exact"]) || first.key.suite.ends_with(DOCTESTS);
        for_tests.extend((!is_exact).then(|| "--exact".to_owned()));
    }
    if let Some(ExperimentMode::InOrder { is_parallel: false, .. }) = request.experiment {
        for_tests = without_flags(&for_tests, &["--test-threads"]);
        for_tests.push("--test-threads=1".to_owned());
    }
    [own, for_tests]
}

/// The index of Cargo's subcommand, after a toolchain and Cargo's own flags.
pub fn subcommand_of_cargo(words: &[&str]) -> Option<usize> {
    let is_value = |at: usize| ["--config", "--color", "-Z", "-C"].contains(&words[at - 1]);
    (1..words.len())
        .find(|&at| !words[at].starts_with(['+', '-']) && !is_value(at))
        .filter(|_| words[0] == "cargo")
}

/// The flag that selects the target of a suite such as `shop`, `shop::cart` or `shop::bin/serve`.
fn target_flag(suite: &str) -> String {
    match suite
        .split_once("::")
        .map(|(_, target)| target.split_once('/').unwrap_or(("test", target)))
    {
        _ if suite.ends_with(DOCTESTS) => "--doc".to_owned(),
        Some((kind, name)) => format!("--{kind}={name}"),
        None => "--lib".to_owned(),
    }
}
