//! The evidence packet, which summarises a set of reports as Markdown and JSON.
//!
//! It does not depend on the history, the clock, the folder or the machine, so the same reports
//! always give the same bytes.

mod json;
mod markdown;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::evidence::{Classification, Counts, SignatureCount, count_signatures};
use crate::model::Key;
use crate::report::{Attempt, Execution, Outcome, Report};

pub struct Input {
    pub file_name: String,
    /// The hash of the report's bytes, after unpacking.
    pub sha256: String,
    pub report: Report,
}

pub struct Packet<'a> {
    reports: Vec<LabelledReport<'a>>,
    /// The tests, sorted by key.
    tests: Vec<PacketTest<'a>>,
}

struct LabelledReport<'a> {
    label: Arc<str>,
    input: &'a Input,
}

struct PacketTest<'a> {
    key: &'a Key,
    /// Each execution with the label of its report, in the order of the inputs.
    executions: Vec<(Arc<str>, &'a Execution)>,
    counts: Counts,
    signatures: Vec<SignatureCount<'a>>,
}

impl<'a> Packet<'a> {
    pub fn new(inputs: &'a [Input]) -> Self {
        let names: Vec<&str> = inputs.iter().map(|input| input.file_name.as_str()).collect();
        let reports: Vec<LabelledReport> = labels(&names)
            .into_iter()
            .zip(inputs)
            .map(|(label, input)| LabelledReport { label, input })
            .collect();

        let mut by_key: BTreeMap<&Key, Vec<(Arc<str>, &Execution)>> = BTreeMap::new();
        for LabelledReport { label, input } in &reports {
            for execution in &input.report.executions {
                by_key.entry(&execution.key).or_default().push((label.clone(), execution));
            }
        }
        let tests =
            by_key.into_iter().map(|(key, executions)| PacketTest::new(key, executions)).collect();
        Self { reports, tests }
    }

    /// How many tests have each of the six classifications.
    pub fn summary(&self) -> BTreeMap<Classification, usize> {
        let count = |class| self.tests.iter().filter(|test| test.classification() == class).count();
        Classification::ALL.map(|class| (class, count(class))).into()
    }
}

impl<'a> PacketTest<'a> {
    fn new(key: &'a Key, executions: Vec<(Arc<str>, &'a Execution)>) -> Self {
        let attempts = || executions.iter().flat_map(|(_, execution)| execution.attempts.iter());
        let counts = attempts().map(|attempt| attempt.status).collect();
        let failures = attempts()
            .filter_map(|attempt: &'a Attempt| Some(&*attempt.failure.as_ref()?.signature));
        let signatures = count_signatures(failures);
        Self { key, executions, counts, signatures }
    }

    fn classification(&self) -> Classification {
        self.counts.classification()
    }

    fn has_duplicate_name(&self) -> bool {
        self.executions.iter().any(|(_, execution)| execution.has_duplicate_name)
    }

    /// Whether an outcome differs from one attempt to another, and not just between variants or
    /// between tests that share the key.
    fn changed(&self) -> bool {
        let mut by_variant: HashMap<Option<&str>, BTreeMap<&str, Vec<Outcome>>> =
            HashMap::default();
        for (label, execution) in &self.executions {
            let by_report = by_variant.entry(execution.variant.as_deref()).or_default();
            by_report.entry(label).or_default().push(execution.attempts.outcome());
        }
        let has_duplicate_name = self.has_duplicate_name();
        by_variant.into_values().any(|by_report| {
            let mut patterns = by_report.into_values().map(|mut outcomes| {
                outcomes.sort();
                outcomes.dedup();
                outcomes
            });
            let first = patterns.next().unwrap_or_default();
            first.contains(&Outcome::PassedOnRetry)
                || (first.len() > 1 && !has_duplicate_name)
                || patterns.any(|other| other != first)
        })
    }
}

/// Returns a unique label for each file name. Equal names are numbered in order, as in `a[1]`, and
/// a number is skipped if another file already has that name.
fn labels(names: &[&str]) -> Vec<Arc<str>> {
    let mut taken: HashSet<&str> = HashSet::default();
    let repeated: HashSet<&str> =
        names.iter().copied().filter(|name| !taken.insert(name)).collect();
    let mut numbers: HashMap<&str, usize> = HashMap::default();
    let label = |&name| {
        if !repeated.contains(name) {
            return Arc::from(name);
        }
        let number = numbers.entry(name).or_default();
        loop {
            *number += 1;
            let label = format!("{name}[{number}]");
            if !taken.contains(label.as_str()) {
                return label.into();
            }
        }
    };
    names.iter().map(label).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_equal_names_are_numbered() {
        assert_eq!(labels(&["a", "b", "a"]).join(" "), "a[1] b a[2]");
        assert_eq!(labels(&["a", "a[1]", "a"]).join(" "), "a[2] a[1] a[3]");
    }
}
