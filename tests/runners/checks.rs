//! What `run` must do with every runner.

use rustix::process::{Pid, Signal, kill_process};

use crate::sample::{Files, Sample};
use crate::support::Client;

/// Makes a test of each check for the module's `sample()`, and of the further ones that are named.
macro_rules! checks {
    ($($further:ident),*) => {
        checks!(@each
            repeats_find_the_one_flaky_test_and_change_no_file,
            a_retry_runs_the_failed_tests_whatever_their_names,
            no_entry_and_no_retry_hides_what_went_wrong_around_the_tests,
            a_new_flaky_test_is_kept_out,
            a_signal_leaves_no_process_and_blames_no_test
            $(, $further)*
        );
    };
    (@each $($name:ident),*) => {
        $(#[test] fn $name() { crate::checks::$name(&sample()) })*
    };
}

pub fn repeats_find_the_one_flaky_test_and_change_no_file(sample: &Sample) {
    let (trial, repeats) = (sample.start(), sample.repeats);
    trial.script("connects", 2, "fail");
    let done = trial.run(&format!("--repeat {repeats}"), sample.command, 1);
    assert!(done.stderr.contains(&format!("That was in 1 of {repeats} runs.")), "{}", done.stderr);
    assert!(done.stderr.contains("warning[flaky]"), "{}", done.stderr);
    assert_eq!(trial.verdicts("connects"), [format!("flaky 1/{repeats}")]);
    assert_eq!(trial.verdicts("adds"), [format!("passing 0/{repeats}")]);

    let source = trial.project.read(sample.test_file).to_lowercase();
    let line = source.lines().position(|line| line.contains("connects")).unwrap() + 1;
    Client::start(&trial.project)
        .wait_for(&[&format!("{}:{line} warning flaky", sample.test_file)]);
    assert_eq!(trial.project.git("status --porcelain"), "");
    assert!(trial.scratch_folders().is_empty());
}

pub fn a_retry_runs_the_failed_tests_whatever_their_names(sample: &Sample) {
    let (trial, (files, count)) = (sample.start(), &sample.odd_names);
    trial.write(files);
    let labels = Vec::from_iter((0..*count).map(|number| format!("odd{number}")));
    labels.iter().for_each(|label| trial.script(label, 1, "fail"));
    trial.run("--retries 2", sample.command, 0);
    assert_eq!(Vec::from_iter(labels.iter().map(|label| trial.attempts(label))), vec![2; *count]);
    assert_eq!(trial.attempts("adds"), 1);
    if sample.selects_exactly {
        assert_eq!(trial.attempts("bystander"), 1);
    }

    trial.reset();
    trial.script("odd0", "always", "fail");
    trial.run("--retries 2", sample.command, 1);
    assert_eq!(trial.attempts("odd0"), 3);
}

pub fn no_entry_and_no_retry_hides_what_went_wrong_around_the_tests(sample: &Sample) {
    let trial = sample.start();
    trial.quarantine(sample.command);
    trial.commit();
    let mut faults: Vec<(&str, &str, &Files)> = vec![
        ("build error", sample.command, &sample.build_error),
        ("error outside a test", sample.command, &sample.outside_error),
    ];
    let no_files = Files::new();
    faults.push(("crash", sample.command, &no_files));
    faults.extend(sample.bail_out.as_ref().map(|(command, files)| ("bail-out", *command, files)));
    for (fault, command, files) in faults {
        trial.write(files);
        // `connects` is excused in the first round, and would pass on its retry in the second.
        for (flags, failing) in [("", "always"), ("--retries 2", "1")] {
            trial.reset();
            trial.script("connects", failing, "fail");
            trial.script("totals", 1, if fault == "crash" { "crash" } else { "" });
            let done = crate::support::Done::from(&mut trial.command(flags, command));
            let said = format!("{fault}, {flags}:\n{}\n{}", done.stdout, done.stderr);
            assert!(done.code == 2 && done.stderr.contains("problem  "), "{said}");
        }
        trial.project.git("checkout --quiet .");
        trial.project.git("clean --force -d --quiet");
    }
}

pub fn a_new_flaky_test_is_kept_out(sample: &Sample) {
    let (trial, repeats) = (sample.start(), sample.repeats);
    trial.project.git("checkout --quiet -b feature");
    trial.write(&sample.new_test);
    trial.commit();
    (1..=repeats).for_each(|number| trial.script("fresh", 4 * number, "fail"));
    let done = trial.run(&format!("--retries 1 --repeat-new {repeats}"), sample.command, 1);
    assert!(done.stderr.contains("is new or changed, and failed"), "{}", done.stderr);
    assert_eq!(trial.attempts("fresh"), repeats + 1);
    if sample.selects_exactly {
        assert_eq!(["adds", "connects", "totals"].map(|label| trial.attempts(label)), [1, 1, 1]);
    }

    trial.reset();
    trial.run("--repeat-new 1", sample.command, 0);
}

pub fn a_signal_leaves_no_process_and_blames_no_test(sample: &Sample) {
    let trial = sample.start();
    for (signal, runs) in [(Signal::INT, 1), (Signal::TERM, 2)] {
        trial.reset();
        let child = trial.start_hanging(sample.command, sample.announcement);
        kill_process(Pid::from_child(&child), signal).unwrap();
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        let problem = said.lines().find(|line| line.contains("was interrupted while running"));
        assert!(problem.is_some_and(|line| line.contains(sample.hanging_name)), "{said}");
        assert_eq!(output.status.code(), Some(2));
        assert_eq!(trial.processes(), [""; 0]);
        assert!(trial.scratch_folders().is_empty());
        assert_eq!(trial.verdicts("adds"), [format!("passing 0/{runs}")]);
        assert_eq!(trial.verdicts("connects"), [""; 0]);
    }
}

pub fn a_test_has_one_history_and_one_entry_whichever_way_it_ran(sample: &Sample) {
    let (trial, (command, files, report)) = (sample.start(), sample.junit.as_ref().unwrap());
    trial.write(files);
    trial.script("connects", "always", "fail");
    trial.run_plainly(command);
    // A later report at its path that began in the same second would pass for a longer form of it.
    trial.project.write("junit-first.xml", trial.project.read(report));
    trial.project.remove(report);
    trial.add_entry("--known-failures");
    trial.run("", sample.command, 0);
    assert_eq!(trial.verdicts("connects"), ["broken 2/2"]);

    // The user's own report is still written, is not replaced by a retry's, and counts no second time.
    trial.reset();
    trial.script("connects", 1, "fail");
    _ = std::fs::remove_file(trial.project.root.join(report));
    trial.run("--retries 1", command, 0);
    let written = trial.project.read(report).to_lowercase();
    assert!(written.contains("no answer"), "{written}");
    assert_eq!(trial.verdicts("connects"), ["flaky 3/3"]);
    assert_eq!(trial.verdicts("adds"), ["passing 0/3"]);
}

pub fn a_seed_gives_one_order_and_each_repeat_another(sample: &Sample) {
    let trial = sample.start();
    trial.write(&sample.odd_names.0);
    let order = |flags: &str| {
        trial.run(&format!("{flags} --junit ../order.xml"), sample.command, 0);
        let report = trial.project.read("../order.xml");
        let cases = report.lines().filter(|line| line.contains("<testcase"));
        Vec::from_iter(cases.map(|line| line.split(" time=").next().unwrap().to_owned()))
    };
    let (first, repeated) = (order("--seed 7"), order("--seed 7 --repeat 3"));
    let repeated = Vec::from_iter(repeated.chunks(first.len()));
    assert_eq!(repeated[0], first);
    assert!(repeated[1] != first || repeated[2] != first);
    assert_eq!(trial.verdicts("adds"), ["passing 0/4"]);

    let said = trial.run("--shuffle", sample.command, 0).stderr;
    let shown = trial.project.json(&format!("show {}", trial.definition_of("adds")));
    let seed = &shown["tests"][0]["observations"][4]["seed"];
    assert!(said.contains(&format!("shuffled with --seed {seed}.")), "{seed}: {said}");
}

/// `files` turn the runner's own retries on.
pub fn check_own_retry(sample: &Sample, files: &Files, command: &str) {
    let trial = sample.start();
    trial.write(files);
    trial.script("connects", 1, "fail");
    trial.run("", command, 0);
    assert_eq!(
        (trial.verdicts("connects"), trial.attempts("connects")),
        (vec!["flaky 1/1".to_owned()], 2)
    );
    assert!(trial.project.must("show connects").contains("no answer"));

    trial.reset();
    trial.script("connects", 1, "fail");
    trial.run("--fail-on-flaky", command, 1);
}

/// `command` has a coverage threshold that the tests miss, and `lenient` one that only all of them reach.
pub fn check_coverage_threshold(sample: &Sample, files: &Files, command: &str, lenient: &str) {
    let trial = sample.start();
    trial.write(files);
    trial.script("connects", 1, "fail");
    trial.run("--retries 1", lenient, 0);
    trial.reset();
    trial.script("connects", 1, "fail");
    trial.run("--retries 1", command, 2);
    trial.add_entry("");
    trial.script("connects", "always", "fail");
    trial.run("", lenient, 0);
    trial.run("", command, 2);
}
