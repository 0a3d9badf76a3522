//! A report's suites and test cases as they are written, before any runner's meaning is given to them.

use std::sync::Arc;

use super::{Attempt, ReportTime, SuiteError};
use crate::model::{Key, Position, Status};

/// A file as it is written. It may hold several XML documents.
#[derive(Default)]
pub struct Written {
    /// Every `<testsuites>`, `<testrun>` and `<testsuite>`.
    pub groups: Vec<Group>,
    pub cases: Vec<WrittenCase>,
    pub suite_errors: Vec<SuiteError>,
    pub started: Option<ReportTime>,
    pub is_from_testng: bool,
    /// Those among the suites that may tell of a failure.
    pub comments: Vec<(Position, String)>,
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
    /// What the header says, which is often wrong.
    pub claimed_tests: Option<usize>,
    pub claimed_errors: Option<usize>,
    pub seconds: f64,
}

pub struct WrittenCase {
    pub key: Arc<Key>,
    /// Its key's.
    pub digest: u64,
    /// The element directly around it, as an index into the groups.
    pub group: usize,
    pub at: Position,
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
    /// What its `status` or `result` attribute says.
    pub marked: Option<Status>,
    pub millis: Option<u32>,
    pub results: Vec<CaseResult>,
}

/// What a `<testcase>` tag says.
#[derive(Clone)]
pub struct Head {
    /// In the suite that it was last seen in.
    pub key: Arc<Key>,
    pub digest: u64,
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
    pub marked: Option<Status>,
}

impl Head {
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
        let Self { digest, line, marked, .. } = *self;
        WrittenCase { key, digest, group, at, file, line, marked, millis, results: Vec::new() }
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
