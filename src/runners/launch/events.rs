//! Reads what our reporters write: a line of JSON for each event, added as soon as it happens.
//!
//! ```json
//! {"event": "begin", "name": "/shop"}
//! {"event": "start", "id": "test_cart.py::test_total", "name": "test_total"}
//! {"event": "attempt", "id": "test_cart.py::test_total", "suite": "pytest", "classname": "test_cart",
//!  "name": "test_total", "status": "fail", "millis": 12, "failures": [{"message": "…", "text": "…"}]}
//! {"event": "end"}
//! ```
//!
//! A reporter gives a test the key and the failure text that the runner's JUnit report has for it. The
//! test then has one history and one signature, whichever way its runs come in.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Deserialize;

use super::{Listener, ProcessOutput, Results, ResultsPart, Titles};
use crate::model::json::parse_leniently;
use crate::model::{Key, Status};
use crate::report::{Attempt, Attempts, Execution, Failure, Report};

pub const EVENTS_FILE: &str = "events.jsonl";

pub struct EventListener {
    pub runner: &'static str,
    pub titles: Titles,
}

/// One line of the events file. A single struct covers all kinds of event, because serde reads a tagged
/// enum at half the speed.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ReporterEvent {
    event: ReporterEventKind,
    id: String,
    suite: String,
    classname: String,
    name: String,
    file: Option<Arc<str>>,
    line: Option<u32>,
    variant: Option<Arc<str>>,
    worker: Option<u16>,
    status: Option<Status>,
    /// How many attempts at the test the runner has made before this one.
    retry: usize,
    millis: Option<f64>,
    failures: Vec<ReportedFailure>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ReporterEventKind {
    /// Its `name` is the folder that the keys start from, which tells the packages of a monorepo apart.
    Begin,
    Start,
    /// Something that had a `Start` has ended without a result of its own.
    Leave,
    Attempt,
    /// The attempts so far in `file` are withdrawn, and the reporter is about to send them again.
    Retract,
    /// Its `failures` belong to no test. Its `name` says where they happened.
    Error,
    /// The runner has left out tests. Its `name` says why.
    Stop,
    #[default]
    End,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ReportedFailure {
    #[serde(rename = "type")]
    kind: String,
    message: String,
    text: String,
}

#[derive(Default)]
struct EventLog {
    /// Each execution with its id. A retracted one becomes `None`, so that the indexes stay valid.
    executions: Vec<Option<(String, Execution)>>,
    by_id: HashMap<String, Vec<usize>>,
    /// Each folder that a runner has begun in, with the number of executions before that.
    folders: Vec<(String, usize)>,
    running: Vec<(String, String)>,
    errors: Vec<(String, Arc<Failure>)>,
    stopped: Option<String>,
    /// How many `Begin` events there were. A script may start its runner several times.
    begun: usize,
    ended: usize,
}

impl Listener for EventListener {
    fn finish(&mut self, process_output: ProcessOutput) -> Results {
        let (bytes, mut log, mut offset) =
            ((process_output.read)(EVENTS_FILE), EventLog::default(), 0);
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            let is_late = process_output.interrupted_at.is_some_and(|at| offset >= at);
            offset += line.len();
            match parse_leniently::<ReporterEvent>(line) {
                Ok(event) if is_late && !event.is_pass() => {}
                Ok(event) => log.take(event),
                // The process was killed as it wrote.
                Err(_) if !line.ends_with(b"\n") => {}
                Err(error) => {
                    let message = format!("flakesight cannot read its own reporter: {error}");
                    log.errors.push((String::new(), Failure::of_texts("", &message, "")));
                }
            }
        }
        log.into_results(self)
    }
}

impl ReporterEvent {
    fn is_pass(&self) -> bool {
        matches!(self.event, ReporterEventKind::Attempt) && self.status == Some(Status::Pass)
    }

    fn failure(&self) -> Option<Arc<Failure>> {
        let of = |one: &ReportedFailure| Failure::of_texts(&one.kind, &one.message, &one.text);
        Failure::together(Vec::from_iter(self.failures.iter().map(of)).iter())
    }

    /// Replaces each line end or tab with a space. XML does that in attributes, so the key then matches
    /// the one from a JUnit report.
    fn key(&self) -> Key {
        let [suite, classname, name] = [&self.suite, &self.classname, &self.name]
            .map(|part| part.replace("\r\n", " ").replace(['\n', '\r', '\t'], " "));
        Key { suite: suite.into(), classname: classname.into(), name: name.into() }
    }
}

impl EventLog {
    fn take(&mut self, event: ReporterEvent) {
        match event.event {
            ReporterEventKind::Begin => {
                self.begun += 1;
                if self.folders.last().is_none_or(|(folder, _)| *folder != event.name) {
                    self.folders.push((event.name, self.executions.len()));
                }
            }
            ReporterEventKind::Start => self.running.push((event.id, event.name)),
            ReporterEventKind::Leave => self.leave(&event.id),
            ReporterEventKind::Attempt => self.add_attempt(event),
            ReporterEventKind::Retract => {
                for one in &mut self.executions {
                    one.take_if(|(_, execution)| execution.file == event.file);
                }
            }
            ReporterEventKind::Error => {
                let failure = event.failure().unwrap_or_else(|| Failure::of_texts("", "", ""));
                self.errors.push((event.name, failure));
            }
            ReporterEventKind::Stop => self.stopped = Some(event.name),
            ReporterEventKind::End => self.ended += 1,
        }
    }

    fn leave(&mut self, id: &str) {
        if let Some(at) = self.running.iter().rposition(|(other, _)| other == id) {
            self.running.remove(at);
        }
    }

    fn add_attempt(&mut self, event: ReporterEvent) {
        self.leave(&event.id);
        let status = event.status.unwrap_or(Status::Error);
        let failure = event.failure().filter(|_| status.is_failure());
        let attempt = Attempt { status, failure, millis: event.millis.map(|it| it.ceil() as u32) };

        let same_id = self.by_id.entry(event.id.clone()).or_default();
        let is_retried = |(_, one): &(String, Execution)| {
            let mut attempts = one.attempts.iter();
            attempts.all(|it| it.status.is_failure()) && one.attempts.iter().count() == event.retry
        };
        let mut earlier = same_id.iter().copied().filter(|_| event.retry > 0);
        let retried = earlier.find(|&at| self.executions[at].as_ref().is_some_and(is_retried));
        if let Some((_, retried)) = retried.and_then(|at| self.executions[at].as_mut()) {
            return retried.attempts.push(attempt);
        }
        same_id.push(self.executions.len());
        let bare = Execution::restored(event.key());
        let ReporterEvent { id, file, line, variant, worker, .. } = event;
        let attempts = Attempts::one(attempt);
        self.executions
            .push(Some((id, Execution { file, line, variant, worker, attempts, ..bare })));
    }

    fn into_results(mut self, listener: &EventListener) -> Results {
        let mut parts = Vec::new();
        while let Some((folder, start)) = self.folders.pop() {
            let own = self.executions.split_off(start).into_iter().flatten();
            parts.insert(0, listener.part_of(folder, own.unzip()));
        }
        let is_cut_off = self.ended < self.begun.max(1);
        let running = self.running.into_iter().map(|(_, name)| name).filter(|_| is_cut_off);
        let mut results =
            Results { parts, running: running.collect(), stopped: self.stopped, is_cut_off };
        self.errors.into_iter().for_each(|(place, failure)| results.add_error(&place, failure));
        results
    }
}

impl EventListener {
    fn part_of(
        &self,
        folder: String,
        (ids, mut executions): (Vec<String>, Vec<Execution>),
    ) -> ResultsPart {
        executions.iter_mut().for_each(|one| one.runner = Some(self.runner));
        let (folder, report) =
            (Some(folder).filter(|it| !it.is_empty()), Report { executions, ..Report::default() });
        ResultsPart { path: None, folder, report, ids }.with_duplicate_names_marked(self.titles)
    }
}
