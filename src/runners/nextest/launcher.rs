//! Starts cargo-nextest, and has it write a JUnit report unless the project's settings do so already.

use super::Nextest;
use crate::model::pattern;
use crate::report::{Execution, Failure};
use crate::runners::cargo::{Cargo, subcommand_of_cargo};
use crate::runners::launch::{
    Abilities, Experimenter, Launch, Launcher, Listener, OrderChoice, ProcessOutput, Request,
    Results, SelectedTest, results_of_reports, without_flags,
};
use crate::runners::project::ProjectFolder;

const SETTINGS_FILE: &str = "nextest.toml";

const FILTER_FLAGS: &[&str] = &["-E", "--filterset", "--filter-expr", "--partition"];

struct NextestListener {
    /// The number of failures after which the user has asked nextest to stop.
    most_failures: Option<usize>,
}

impl Launcher for Nextest {
    fn recognise(&self, words: &[&str]) -> Option<usize> {
        let at = if words[0] == "cargo-nextest" { 1 } else { subcommand_of_cargo(words)? };
        matches!(words.get(at..at + 2)?, ["nextest", "run" | "r"]).then_some(at + 2)
    }

    fn usual_command(&self, folder: &ProjectFolder) -> String {
        // `detect` proposes nextest for every Rust project, since `cargo test` writes no report. But
        // `run` needs no report, so it can use `cargo test` unless nextest is configured.
        match folder.has(".config/nextest.toml", &["["]) {
            true => "cargo nextest run".to_owned(),
            false => Cargo.usual_command(folder),
        }
    }

    fn launch(&self, request: &Request) -> Launch {
        let most_failures = match request.value_of(&["--max-fail"]) {
            Some(value) => value.split(':').next().and_then(|number| number.parse().ok()),
            None => request.has(&["--fail-fast", "--ff"]).then_some(1),
        };
        let path = toml_edit::Value::from(request.path_of("junit.xml"));
        let mut launch = Launch {
            files: vec![(SETTINGS_FILE, format!("[profile.default.junit]\npath = {path}\n"))],
            reports: Some(Vec::new()),
            failure_codes: &[100],
            ..Launch::new(request, NextestListener { most_failures })
        };
        launch.add_flags([format!(
            "--tool-config-file=flakesight:{}",
            request.path_of(SETTINGS_FILE)
        )]);
        // By default it stops at the first failure, which would leave nothing to retry or excuse.
        if !request.has(&["--fail-fast", "--ff", "--max-fail", "--no-fail-fast", "--nff"]) {
            launch.add_flags(["--no-fail-fast"]);
        }
        if let Some(tests) = request.only {
            launch.remove_flags(FILTER_FLAGS);
            launch.add_flags(tests.iter().map(filter_for));
        }
        if request.experiment.is_some() {
            // An experiment must not write the project's own report, and only a profile of our own
            // prevents that.
            let variable = (request.variable)("NEXTEST_PROFILE");
            let given = request.value_of(&["-P", "--profile"]).or(variable.as_deref());
            let inherits =
                given.map(|name| format!("inherits = {}\n", toml_edit::Value::from(name)));
            let profile = format!(
                "[profile.flakesight]\n{}junit.path = {path}\n",
                inherits.unwrap_or_default()
            );
            launch.files[0].1 += &profile;
            launch.remove_flags(&["-P", "--profile"]);
            launch.add_flags(["--profile=flakesight"]);
        }
        launch
    }

    fn experimenter(&self) -> Option<&dyn Experimenter> {
        Some(self)
    }
}

impl Experimenter for Nextest {
    fn abilities(&self) -> Abilities {
        Abilities { order: OrderChoice::Fixed, ..Abilities::default() }
    }

    fn process_of(&self, test: &SelectedTest) -> String {
        test.id.clone()
    }

    fn own_arguments(&self, request: &Request) -> Vec<String> {
        let filters = request.tests().iter().map(filter_for);
        filters.chain(without_flags(request.arguments, FILTER_FLAGS)).collect()
    }
}

fn filter_for(SelectedTest { key, .. }: &SelectedTest) -> String {
    let escape = |it: char| match it.is_alphanumeric() || "_:-".contains(it) {
        true => it.to_string(),
        false => it.escape_unicode().to_string(),
    };
    let [binary, name] =
        [&*key.suite, &key.name].map(|it| String::from_iter(it.chars().map(escape)));
    format!("--filterset=binary_id(={binary})&test(={name})")
}

impl Listener for NextestListener {
    fn finish(&mut self, mut process_output: ProcessOutput) -> Results {
        pattern!(BY_US = r"signal (?:2|9|15) ");
        let is_crash = |failure: &&std::sync::Arc<Failure>| failure.kind == "test abort";
        let was_stopped = |one: &Execution| {
            process_output.interrupted_at.is_some()
                && one.attempts.failures().filter(is_crash).any(|it| BY_US.is_match(&it.message))
        };
        // Each test has a process of its own, so the report shows which ones a signal has ended.
        let mut running = Vec::new();
        for read in &mut process_output.reports {
            let stopped = read.report.executions.extract_if(.., |one| was_stopped(one));
            running.extend(stopped.map(|one| one.key.name.to_string()));
            read.is_late = false;
        }
        let mut results =
            Results { running, ..results_of_reports(&Nextest, process_output.reports) };
        let crash = |(_, one): (_, &Execution)| {
            Some((one.key.test_id(), one.attempts.failures().find(is_crash)?.clone()))
        };
        for (name, failure) in Vec::from_iter(results.executions().filter_map(crash)) {
            results.add_error(&name, failure);
        }
        if self.most_failures.is_some_and(|most| results.failed_tests().len() >= most) {
            results.stopped = Some("it was told to bail out".to_owned());
        }
        results
    }
}
