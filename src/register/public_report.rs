//! The report of a validation that is safe in a public log.

use std::collections::BTreeSet;

use serde::Serialize;

use super::json::{self, Node, Value};
use super::validate::rule;
use super::{Conclusion, State, Validation};
use crate::model::{Code, LineIndex, Position, Problem};

/// The only names that a pointer may have. Any other would be text from the input.
const FIELDS: &str = "$schema asOf complete consecutivePasses evidenceId expiresOn family metadata \
    outcomes owner quarantines reason recovery registry requiredPasses schemaVersion signatures \
    since status suite testId variants";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PublicReport {
    status: Conclusion,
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

impl Validation<'_> {
    /// The report contains no name, id, key or path from the input.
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
                .filter(|(_, standing)| self.status == Conclusion::Pass && standing.state == state)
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

/// How many levels the pointer for a rule has. An editor marks the exact value, while a pointer
/// names the record that the rule is about.
fn depth_of_pointer(code: Code) -> usize {
    match code {
        Code::InvalidRecord | Code::DuplicateKey => usize::MAX,
        Code::LimitExceeded => 1,
        Code::InputMalformed => 0,
        _ => 2,
    }
}

/// The JSON pointer of the value at `position`. It stops after `depth` levels, or before a key that
/// is not in [`FIELDS`].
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
