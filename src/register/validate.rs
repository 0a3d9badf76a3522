//! A register's status, and a report of it that is safe in a public log.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::civil::Date;
use serde::Serialize;

use super::json::{self, Node, Value};
use super::{Entry, Register, Standing, State};
use crate::evidence::Streak;
use crate::model::{Code, LineIndex, Position, Problem, Range};

const LONGEST_EVALUATION: Duration = Duration::from_millis(5000);

/// The only names that a pointer may have. Any other would be text from the input.
const FIELDS: &str = "$schema asOf complete consecutivePasses evidenceId expiresOn metadata \
    outcomes owner quarantines reason recovery registry requiredPasses schemaVersion signatures \
    since status suite testId variants";

/// Ordered from the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
    Incomplete,
}

pub struct Validation<'a> {
    pub register: &'a Register,
    pub status: Status,
    /// In the order of their places.
    pub problems: Vec<Problem>,
    /// For each entry, in order.
    pub standings: Vec<Standing>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PublicReport {
    status: Status,
    findings: Vec<PublicFinding>,
    ci_policy_input: PolicyInput,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PublicFinding {
    rule_id: &'static str,
    message: &'static str,
    source: &'static str,
    pointer: String,
}

#[derive(Serialize)]
struct PolicyInput {
    r#match: &'static str,
    active: Vec<String>,
    recovered: Vec<String>,
}

impl Register {
    /// A snapshot is judged on its own date and by its own streaks. `clock` tells how long ago the
    /// evaluation began.
    pub fn validate(
        &self,
        today: Date,
        streak_of: &dyn Fn(&Entry) -> Streak,
        clock: &dyn Fn() -> Duration,
    ) -> Validation<'_> {
        let day = self.as_of.unwrap_or(today);
        let (mut problems, mut standings) = (self.problems.clone(), Vec::new());
        for entry in &self.entries {
            let standing = self.standing(entry, day, streak_of(entry));
            problems.extend(self.problems_of(entry, standing, day, 0));
            standings.push(standing);
        }
        if self.is_snapshot && clock() > LONGEST_EVALUATION {
            let limit = LONGEST_EVALUATION.as_millis();
            let message = format!("the evaluation took longer than the limit of {limit} ms");
            problems.push(Problem { code: Code::LimitExceeded, range: Range::default(), message });
        }
        problems.retain(|problem| rule(problem.code).is_some());
        problems.sort_by_key(|problem| problem.range);
        let statuses = problems.iter().filter_map(|problem| Some(rule(problem.code)?.0));
        let status = statuses.max().unwrap_or(Status::Pass);
        Validation { register: self, status, problems, standings }
    }
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Incomplete => "incomplete",
        }
    }
}

impl Validation<'_> {
    /// The problems that keep the register from deciding anything.
    pub fn errors(&self) -> impl Iterator<Item = &Problem> {
        let is_error = |code| rule(code).is_some_and(|(status, _)| status == Status::Incomplete);
        self.problems.iter().filter(move |problem| is_error(problem.code))
    }

    /// It has no name, id, key or path from the input.
    pub fn public_report(&self) -> PublicReport {
        let text = self.register.text().unwrap_or_default();
        let (root, lines) = (json::parse(text).0, LineIndex::new(text));
        let sorted: BTreeSet<(String, &str, &str)> = (self.problems.iter())
            .filter_map(|Problem { code, range, .. }| {
                let pointer = pointer(&root, &lines, range.start, depth_of_pointer(*code));
                Some((pointer, code.as_str(), rule(*code)?.1))
            })
            .collect();
        let finding = |(pointer, rule_id, message)| PublicFinding {
            rule_id,
            message,
            source: "@register",
            pointer,
        };
        let pointers = |state| {
            let entries = self.register.entries.iter().zip(&self.standings);
            entries
                .filter(|(_, standing)| self.status == Status::Pass && standing.state == state)
                .map(|(entry, _)| format!("/quarantines/{}", entry.index))
                .collect()
        };
        PublicReport {
            status: self.status,
            findings: sorted.into_iter().map(finding).collect(),
            ci_policy_input: PolicyInput {
                r#match: "exact-suite-and-test-id",
                active: pointers(State::Active),
                recovered: pointers(State::Recovered),
            },
        }
    }
}

/// The status that a rule leads to, and its fixed message. Warnings are no rules.
fn rule(code: Code) -> Option<(Status, &'static str)> {
    use Status::{Fail, Incomplete, Pass};
    Some(match code {
        Code::InputUnreadable => (Incomplete, "The register cannot be read."),
        Code::InputOutsideRoot => (Incomplete, "The register lies outside the root."),
        Code::InputNotUtf8 => (Incomplete, "The register is not UTF-8."),
        Code::InputMalformed => (Incomplete, "The register is not strict JSON."),
        Code::DuplicateKey => (Incomplete, "An object repeats a key."),
        Code::LimitExceeded => (Incomplete, "A limit on bytes, counts, depth or time is exceeded."),
        Code::InvalidRecord => {
            (Incomplete, "A field is missing, unknown, of the wrong type or out of range.")
        }
        Code::ExportIncomplete => (Incomplete, "The export says that it is incomplete."),
        Code::DuplicateIdentity => (Incomplete, "An earlier record has this suite and test id."),
        Code::OutcomeMissing => (Incomplete, "The quarantine has no outcome."),
        Code::QuarantineExpired => (Fail, "The quarantine has expired."),
        Code::UnquarantinedFailure => (Fail, "The failing test has no valid quarantine."),
        Code::QuarantineRecovered => (Pass, "The test has recovered, so the quarantine can go."),
        _ => return None,
    })
}

/// An editor marks a value, while a pointer names what the rule is about.
fn depth_of_pointer(code: Code) -> usize {
    match code {
        Code::InvalidRecord | Code::DuplicateKey => usize::MAX,
        Code::LimitExceeded => 1,
        Code::InputMalformed => 0,
        _ => 2,
    }
}

/// The JSON pointer of the value at `position`, as far as its way has only our own names.
fn pointer(root: &Node, lines: &LineIndex, position: Position, depth: usize) -> String {
    let has_begun = |node: &Node| lines.position(node.span.start) <= position;
    let (mut node, mut pointer) = (root, String::new());
    for _ in 0..depth {
        let inner = match &node.value {
            _ if pointer == "/metadata" => None,
            Value::List(items) => (items.partition_point(has_begun).checked_sub(1))
                .map(|index| (index.to_string(), &items[index])),
            Value::Object(members) => members[..members.partition_point(|m| has_begun(&m.node))]
                .last()
                .filter(|member| FIELDS.split(' ').any(|field| field == member.key))
                .map(|member| (member.key.clone(), &member.node)),
            _ => None,
        };
        match inner.filter(|(_, inner)| position < lines.position(inner.span.end)) {
            Some((step, inner)) => (pointer, node) = (format!("{pointer}/{step}"), inner),
            None => break,
        }
    }
    pointer
}
