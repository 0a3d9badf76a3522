//! Reads `go test -json` as it comes, and shows the user what `go test` would have printed without it.

use foldhash::HashMap;

use crate::model::{Key, Position, pattern};
use crate::report::{Cause, Failure, GoEvent, GoEvents, Written};
use crate::runners::interpret::interpret;
use crate::runners::launch::{Listener, ProcessOutput, Results, ResultsPart, ShownOutput};

/// A test's output is held back until it fails. Beyond this much it is shown at once, so that memory
/// does not grow with it.
const MOST_HELD_BYTES: usize = 1024 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GoOutput {
    Json,
    Verbose,
    /// For a list of packages, Go prints one line for each that passes.
    Quiet {
        has_package_list: bool,
    },
}

pub struct GoListener {
    output: GoOutput,
    fails_fast: bool,
    events: GoEvents,
    written: Written,
    /// The output that is being held back, by package and test.
    held: HashMap<(String, String), Vec<u8>>,
    /// The package and name of each test that was still running when its package failed.
    cut_off: Vec<(String, String)>,
    is_interrupted: bool,
}

impl GoListener {
    pub fn new(output: GoOutput, fails_fast: bool) -> Self {
        let mut written = Written::default();
        written.other_format = Some(GoEvents::FORMAT_NAME);
        let events = GoEvents::new(&mut written);
        Self {
            output,
            fails_fast,
            events,
            written,
            held: HashMap::default(),
            cut_off: Vec::new(),
            is_interrupted: false,
        }
    }

    fn show(&mut self, event: &GoEvent, shown: &mut ShownOutput) {
        pattern!(PROGRESS = r"^\s*(?:=== (?:RUN|PAUSE|CONT|NAME)\s|--- (?:PASS|SKIP): )");
        let text = event.output.as_bytes();
        let has_package_list = match self.output {
            GoOutput::Json => return,
            _ if event.action == "build-output" => return shown.stderr.extend_from_slice(text),
            GoOutput::Verbose => return shown.stdout.extend_from_slice(text),
            GoOutput::Quiet { has_package_list } => has_package_list,
        };
        let test = || (event.package.clone(), event.test.clone());
        match &*event.action {
            "output" if event.test.is_empty() => {
                let is_left_out =
                    has_package_list && (text == b"PASS\n" || text.starts_with(b"coverage: "));
                shown.stdout.extend_from_slice(if is_left_out { b"" } else { text });
            }
            "output" if !PROGRESS.is_match(&event.output) => {
                let held = self.held.entry(test()).or_default();
                // Without -v, Go prints a test's log after its verdict.
                let at = if event.output.trim_start().starts_with("--- FAIL: ") {
                    0
                } else {
                    held.len()
                };
                held.splice(at..at, text.iter().copied());
                if held.len() > MOST_HELD_BYTES {
                    shown.stdout.append(held);
                }
            }
            "fail" if event.test.is_empty() => {
                // A test that has crashed its package has no last event of its own.
                let unfinished = self.held.extract_if(|(package, _), _| *package == event.package);
                let mut unfinished = Vec::from_iter(unfinished);
                unfinished.sort();
                shown.stdout.extend(unfinished.into_iter().flat_map(|(_, held)| held));
            }
            "fail" => shown.stdout.extend(self.held.remove(&test()).unwrap_or_default()),
            "pass" | "skip" => drop(self.held.remove(&test())),
            _ => {}
        }
    }

    /// Output that is over a limit fails the run. Every later line is over it too, and adds nothing.
    fn note_refusal(&mut self, taken: Result<(), Cause>) {
        let Err(cause) = taken else { return };
        let message = cause.to_string();
        if self.written.suite_errors.last().is_none_or(|last| last.failure.message != message) {
            self.written.add_error("", Position::default(), Failure::of_texts("", &message, ""));
        }
    }
}

impl Listener for GoListener {
    fn on_line(&mut self, line: &[u8], shown: &mut ShownOutput) {
        let event = serde_json::from_slice::<GoEvent>(line).ok();
        if event.is_none() || self.output == GoOutput::Json {
            shown.stdout.extend_from_slice(line);
        }
        let Some(event) = event else {
            let line = String::from_utf8_lossy(line);
            let taken = GoEvents::take_other_line(&line, Position::default(), &mut self.written);
            return self.note_refusal(taken);
        };
        self.show(&event, shown);
        if self.is_interrupted && event.action == "fail" {
            return;
        }
        if event.action == "fail" && event.test.is_empty() {
            let running =
                self.events.running_tests().filter(|(package, _)| *package == event.package);
            self.cut_off
                .extend(running.map(|(package, test)| (package.to_owned(), test.to_owned())));
        }
        let taken = self.events.take(event, Position::default(), &mut self.written);
        self.note_refusal(taken);
    }

    fn interrupt(&mut self) {
        self.is_interrupted = true;
    }

    fn finish(&mut self, _: ProcessOutput) -> Results {
        let report = interpret(std::mem::take(&mut self.written));
        let mut results = Results::of(ResultsPart::by_key(None, report));
        results.running = self.events.running_tests().map(|(_, test)| test.to_owned()).collect();
        let was_cut_off =
            |key: &Key| self.cut_off.iter().any(|it| (&*it.0, &*it.1) == (&*key.suite, &*key.name));
        if let Some(test) = results.failed_tests().into_iter().rfind(|test| was_cut_off(&test.key))
        {
            let message = format!("its process ended during {}", test.key.name);
            results.add_error(&test.key.suite, Failure::of_texts("", &message, ""));
        }
        results.is_cut_off = self.events.has_unfinished_package();
        if self.fails_fast && !results.failed_tests().is_empty() {
            results.stopped = Some("it was told to bail out by -failfast".to_owned());
        }
        results
    }
}
