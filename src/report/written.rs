//! A report's suites and test cases as they are written, before any runner's meaning is given to them.

use std::sync::Arc;

use foldhash::HashMap;

use super::budget::Budget;
use super::{Attempt, Cause, Failure, ReportTime, SuiteError};
use crate::model::{Key, Position, Status};

/// Each nested suite repeats the names around it, so a small file could otherwise fill the memory.
pub const MAX_SUITE_BYTES: usize = 16 * 1024;

/// A file as it is written. It may hold several XML documents.
#[derive(Default)]
pub struct Written {
    /// Every `<testsuites>`, `<testrun>` and `<testsuite>`, or what another format has for them.
    pub groups: Vec<Group>,
    pub cases: Vec<WrittenCase>,
    pub suite_errors: Vec<SuiteError>,
    pub started: Option<ReportTime>,
    /// Whether `started` is really the time at which the run ended.
    pub is_stamped_at_end: bool,
    /// How long the run took, for formats whose groups have no duration.
    pub seconds: f64,
    /// The XML comments that are not inside a test case.
    pub comments: Vec<(Position, String)>,
    /// The name of the file's format, or `None` for JUnit XML.
    pub other_format: Option<&'static str>,
    /// The runner, if the file or its format names one.
    pub tool: Box<str>,
    /// Whether each case holds its own retries, so that another case with its key is another test.
    pub has_explicit_retries: bool,
    pub(super) budget: Budget,
    by_name: HashMap<Arc<str>, usize>,
}

impl Written {
    pub fn with_room_for(cases: usize) -> Self {
        Self { cases: Vec::with_capacity(cases), ..Self::default() }
    }

    /// The index of the suite with that name, which is added if it is new. `host` may be empty.
    pub fn suite_named(&mut self, name: &str, host: &str) -> Result<usize, Cause> {
        if name.len() > MAX_SUITE_BYTES {
            return Err(Cause::SuiteNameTooLong(MAX_SUITE_BYTES));
        }
        if let Some(&known) = self.by_name.get(name) {
            return Ok(known);
        }
        self.budget.spend_on_item(name.len() + host.len())?;
        let (root, suite) = (self.groups.len(), Arc::<str>::from(name));
        let hostname = (!host.is_empty()).then(|| host.into());
        self.by_name.insert(suite.clone(), root);
        self.groups.push(Group {
            name: name.to_owned(),
            suite,
            root,
            hostname,
            ..Group::default()
        });
        Ok(root)
    }

    /// Adds a test case, which counts as passed unless a result is added to it.
    pub fn add_case(
        &mut self,
        group: usize,
        classname: &str,
        name: &str,
        at: Position,
    ) -> Result<&mut WrittenCase, Cause> {
        let suite = self.groups[group].suite.clone();
        let key = Key { suite, classname: classname.into(), name: name.into() };
        let case = CaseTag::of(key).case(&self.groups, group, at, None);
        self.push_case(case)
    }

    #[inline]
    pub fn push_case(&mut self, case: WrittenCase) -> Result<&mut WrittenCase, Cause> {
        // The suite's name counts again, because it is stored with each test.
        let Key { suite, classname, name } = &*case.key;
        let file = case.file.as_deref().unwrap_or_default();
        self.budget.spend_on_item(suite.len() + classname.len() + name.len() + file.len())?;
        Ok(self.cases.push_mut(case))
    }

    pub fn add_error(&mut self, suite: &str, at: Position, failure: Arc<Failure>) {
        self.suite_errors.push(SuiteError { suite: suite.into(), at, failure });
    }

    pub fn set_times(&mut self, started: Option<ReportTime>, ended: &str) {
        let span = started.zip(ReportTime::parse(ended));
        (self.started, self.seconds) = (started, span.map_or(0.0, |(a, b)| a.seconds_until(b)));
    }
}

#[derive(Default)]
pub struct Group {
    pub name: String,
    /// The suite of the cases directly inside it.
    pub suite: Arc<str>,
    /// Whether it is a `<testsuite>` or lies in one.
    pub is_in_suite: bool,
    /// The element around it, as an index into the groups.
    pub parent: Option<usize>,
    /// The root element of its document, as an index into the groups.
    pub root: usize,
    pub at: Position,
    pub hostname: Option<Arc<str>>,
    pub file: Option<Arc<str>>,
    pub has_id: bool,
    /// The counts in the suite's attributes, which are often wrong.
    pub claimed_tests: Option<usize>,
    pub claimed_errors: Option<usize>,
    pub claimed_failures: Option<usize>,
    pub seconds: Option<f64>,
    /// Whether its results come from its runner's cache.
    pub is_replayed: bool,
    /// How many processes ran its tests, or 0 if the format does not tell.
    pub processes: usize,
    /// Where it ran, if its runner names that, as Playwright does its projects.
    pub variant: Option<Arc<str>>,
    /// The runner that wrote it, once that has been recognised.
    pub runner: Option<&'static str>,
}

pub struct WrittenCase {
    pub key: Arc<Key>,
    /// The digest of `key`.
    pub digest: u64,
    /// The element directly around it, as an index into the groups.
    pub group: usize,
    pub at: Position,
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
    /// What its `status` or `result` attribute says.
    pub marked: Option<Status>,
    /// Whether it has `flaky="true"`.
    pub is_marked_flaky: bool,
    /// Whether the run stopped here, so that some tests did not run.
    pub has_ended_the_run: bool,
    pub millis: Option<u32>,
    pub results: Vec<CaseResult>,
}

impl WrittenCase {
    /// Adds a result, unless it is a pass. `failure` is called only if `status` is a failure or an
    /// error.
    pub fn add_result(
        &mut self,
        role: Role,
        status: Status,
        failure: impl FnOnce() -> Option<Arc<Failure>>,
    ) {
        if status != Status::Pass {
            let failure = status.is_failure().then(failure).flatten();
            self.results
                .push(CaseResult { role, attempt: Attempt { status, failure, millis: None } });
        }
    }

    pub fn has_failed(&self) -> bool {
        self.results.iter().any(|one| one.role == Role::Own && one.attempt.status.is_failure())
    }

    pub fn failures(&self) -> impl Iterator<Item = &Arc<Failure>> {
        self.results.iter().filter_map(|result| result.attempt.failure.as_ref())
    }

    pub fn set_key(&mut self, suite: &str, classname: &str, name: &str) {
        self.key =
            Arc::new(Key { suite: suite.into(), classname: classname.into(), name: name.into() });
        self.digest = self.key.digest();
    }
}

/// What a `<testcase>` tag says.
#[derive(Clone)]
pub struct CaseTag {
    /// The test's key. A cached tag can appear in another suite, so [`Self::case`] updates the
    /// key's suite.
    pub key: Arc<Key>,
    pub digest: u64,
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
    pub marked: Option<Status>,
    pub is_marked_flaky: bool,
}

impl CaseTag {
    pub fn of(key: Key) -> Self {
        let (digest, key) = (key.digest(), Arc::new(key));
        Self { key, digest, file: None, line: None, marked: None, is_marked_flaky: false }
    }

    #[inline]
    pub fn case(
        &mut self,
        groups: &[Group],
        group: usize,
        at: Position,
        millis: Option<u32>,
    ) -> WrittenCase {
        let Group { suite, file, .. } = &groups[group];
        if self.key.suite != *suite {
            self.key = Arc::new(Key { suite: suite.clone(), ..(*self.key).clone() });
            self.digest = self.key.digest();
        }
        let (key, file) = (self.key.clone(), self.file.as_ref().or(file.as_ref()).cloned());
        let Self { digest, line, marked, is_marked_flaky, .. } = *self;
        WrittenCase {
            key,
            digest,
            group,
            at,
            file,
            line,
            marked,
            is_marked_flaky,
            has_ended_the_run: false,
            millis,
            results: Vec::new(),
        }
    }
}

/// A child of `<testcase>` that tells of an outcome.
pub struct CaseResult {
    pub role: Role,
    pub attempt: Attempt,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// `<failure>`, `<error>` or `<skipped>`.
    Own,
    /// `<skipped type="todo">`.
    Todo,
    /// `<flakyFailure>` or `<flakyError>`: an attempt before the case's own.
    Before,
    /// `<rerunFailure>` or `<rerunError>`: an attempt after it.
    After,
}
