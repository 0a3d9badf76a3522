//! `flakepacket.md`, for a reviewer who has never heard of this tool.
//!
//! Whatever comes from a report is written in a code span, so it cannot become a link or markup.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{LabelledReport, Packet, PacketTest};
use crate::evidence::{Classification, Counts, unlisted_failures};
use crate::model::safe::{markdown_cell, markdown_code};
use crate::model::words::count;
use crate::report::{Execution, Outcome, Signature};

/// These limits keep the page readable. The JSON has everything.
const TESTS_IN_DETAIL: usize = 25;
const SIGNATURES_A_TEST: usize = 5;
const ATTEMPTS_A_ROW: usize = 12;

const LIMITS: &str = "\
- **A cause.** Failures are grouped by their text and stack, after times, ids, ports and paths \
have been masked. One group may hide two causes, and one cause may look like two.
- **That a test is flaky by nature.** The reports do not say which code ran, or where. A failure \
and then a pass is also what a fix looks like, and passing here does not show that a test always will.
- **That a quarantine or a release is justified.** That is for a person to decide.";

impl Packet<'_> {
    pub fn to_markdown(&self) -> String {
        let (mut changed, mut differing, mut failing) = (Vec::new(), Vec::new(), Vec::new());
        for test in &self.tests {
            match test.classification() {
                Classification::ObservedInconsistent | Classification::NeedsReview
                    if test.changed() =>
                {
                    changed.push(test);
                }
                _ if test.counts.failures() == 0 => {}
                _ if test
                    .executions
                    .iter()
                    .all(|(_, one)| one.attempts.outcome() == Outcome::Failed) =>
                {
                    failing.push(test);
                }
                _ => differing.push(test),
            }
        }
        changed.sort_by_key(|test| (test.classification(), Reverse(test.counts.failures())));

        let mut page = PacketPage::default();
        page.add("# Test evidence");
        page.add(self.headline(&changed, failing.len()));
        page.add("## What changed between attempts");
        if changed.is_empty() {
            page.add("Nothing: no test's outcome differs from one attempt to another.");
        }
        page.tests(&changed);
        if !differing.is_empty() {
            page.add("## What differs without having changed");
            page.add(
                "These names have more than one outcome only because they stand for several \
                 variants, or for several tests.",
            );
            page.tests(&differing);
        }
        if !failing.is_empty() {
            page.add("## What failed whenever it ran");
            page.tests(&failing);
        }
        self.suite_errors(&mut page);
        self.shared_failures(&mut page);
        self.summary_table(&mut page);
        self.report_table(&mut page);
        page.add("## What this packet does not show");
        page.add(LIMITS);
        page.0.join("\n\n") + "\n"
    }

    fn headline(&self, changed: &[&PacketTest], failing: usize) -> String {
        let is_inconsistent =
            |test: &&&PacketTest| test.classification() == Classification::ObservedInconsistent;
        let inconsistent = changed.iter().filter(is_inconsistent).count();
        let mut headline = format!(
            "**{inconsistent} of {} both passed and failed** in {}.",
            count(self.tests.len(), "test"),
            count(self.reports.len(), "report")
        );
        let errors = self.reports.iter().map(|report| report.input.report.suite_errors.len()).sum();
        for (number, noun, what) in [
            (changed.len() - inconsistent, "test", "ran at some attempts and not at others"),
            (failing, "test", "failed at every run"),
            (errors, "error", "occurred outside any test"),
        ] {
            if number > 0 {
                headline += &format!(" {} {what}.", count(number, noun));
            }
        }
        headline
    }

    fn suite_errors(&self, page: &mut PacketPage) {
        let errors = self.reports.iter().flat_map(|LabelledReport { label, input }| {
            input.report.suite_errors.iter().map(move |error| {
                let (label, suite) = (markdown_code(label), in_suite(&error.suite));
                format!("- {label}{suite}: {}", describe(&error.failure.signature))
            })
        });
        let errors: Vec<String> = errors.collect();
        if !errors.is_empty() {
            page.add("## Errors that belong to no test");
            page.add("Some tests may not have run because of these.");
            page.add(errors.join("\n"));
        }
    }

    fn shared_failures(&self, page: &mut PacketPage) {
        let mut tests_with: BTreeMap<&str, (&Signature, usize)> = BTreeMap::new();
        for counted in self.tests.iter().flat_map(|test| &test.signatures) {
            tests_with.entry(&counted.signature.id).or_insert((counted.signature, 0)).1 += 1;
        }
        let mut shared: Vec<_> = tests_with.into_values().filter(|&(_, tests)| tests > 1).collect();
        shared.sort_by_key(|&(_, tests)| Reverse(tests));
        if !shared.is_empty() {
            page.add("## Failures that several tests share");
            page.lines(
                shared
                    .iter()
                    .take(TESTS_IN_DETAIL)
                    .map(|(signature, tests)| format!("- {tests} tests: {}", describe(signature))),
            );
        }
    }

    fn summary_table(&self, page: &mut PacketPage) {
        page.add("## All tests");
        page.table(
            "| Classification | Its attempts were | Tests |\n|---|---|--:|",
            self.summary().into_iter().map(|(classification, tests)| {
                let meaning = match classification {
                    Classification::ObservedInconsistent => "Passes and failures",
                    Classification::NeedsReview => "Skips, and either passes or failures",
                    Classification::PersistentFailure => "Only failures",
                    Classification::PersistentSkip => "Only skips",
                    Classification::StablePass => "Only passes",
                    Classification::InsufficientEvidence => "Fewer than two",
                };
                format!("| `{}` | {meaning} | {tests} |", classification.as_str())
            }),
        );
        page.add("`flakepacket.json` lists every test and every attempt.");
    }

    fn report_table(&self, page: &mut PacketPage) {
        page.add("## Reports");
        page.table(
            "| Report | Passes | Failures | Skips | SHA-256 |\n|---|--:|--:|--:|---|",
            self.reports.iter().map(|LabelledReport { label, input }| {
                let attempts = input.report.executions.iter().flat_map(|one| one.attempts.iter());
                let counts: Counts = attempts.map(|attempt| attempt.status).collect();
                let (label, digest) = (markdown_cell(label), &input.sha256[..12]);
                format!(
                    "| {label} | {} | {} | {} | `{digest}…` |",
                    counts.pass,
                    counts.failures(),
                    counts.skip
                )
            }),
        );
        let mut first_with: HashMap<&str, &str> = HashMap::default();
        for LabelledReport { label, input } in &self.reports {
            let first = *first_with.entry(&input.sha256).or_insert(label);
            if input.report.executions.is_empty() {
                page.add(format!("{} holds no test case.", markdown_code(label)));
            } else if first != &**label {
                let (label, first) = (markdown_code(label), markdown_code(first));
                page.add(format!("{label} has the same bytes as {first}. Both are counted."));
            }
        }
    }
}

/// The page's Markdown blocks, which are joined with blank lines.
#[derive(Default)]
struct PacketPage(Vec<String>);

impl PacketPage {
    fn add(&mut self, block: impl Into<String>) {
        self.0.push(block.into());
    }

    fn lines(&mut self, lines: impl IntoIterator<Item = String>) {
        let block = lines.into_iter().collect::<Vec<String>>().join("\n");
        if !block.is_empty() {
            self.add(block);
        }
    }

    fn table(&mut self, head: &str, rows: impl IntoIterator<Item = String>) {
        self.lines(std::iter::once(head.to_owned()).chain(rows));
    }

    fn tests(&mut self, tests: &[&PacketTest]) {
        let (detailed, rest) = tests.split_at(tests.len().min(TESTS_IN_DETAIL));
        detailed.iter().for_each(|test| self.test(test));
        if !rest.is_empty() {
            self.add(format!("### {} more", rest.len()));
            self.lines(rest.iter().map(|test| {
                let (id, suite) = (markdown_code(&test.key.test_id()), in_suite(&test.key.suite));
                format!("- {id}{suite}: {}", tally(test.counts))
            }));
        }
    }

    fn test(&mut self, test: &PacketTest) {
        self.add(format!("### {}", markdown_code(&test.key.test_id())));
        let (counts, suite) = (tally(test.counts), in_suite(&test.key.suite));
        self.add(format!("{counts}{suite} · `{}`", test.classification().as_str()));
        if test.has_duplicate_name() {
            self.add("Different tests have this name. A pass by one says nothing about another.");
        }

        let mut rows: Vec<(String, Vec<String>)> = Vec::new();
        for in_report in test.executions.chunk_by(|a, b| a.0 == b.0) {
            let attempts = attempts_in_report(in_report.iter().map(|(_, execution)| *execution));
            let label = markdown_cell(&in_report[0].0);
            match rows.iter_mut().find(|(known, _)| *known == attempts) {
                Some((_, labels)) => labels.push(label),
                None => rows.push((attempts, vec![label])),
            }
        }
        let rows =
            rows.iter().map(|(attempts, labels)| format!("| {attempts} | {} |", labels.join(", ")));
        self.table("| Attempts | Reports |\n|---|---|", rows);

        let shown = test.signatures.iter().take(SIGNATURES_A_TEST);
        let mut lines: Vec<String> = shown
            .map(|counted| format!("- {}× {}", counted.count, describe(counted.signature)))
            .collect();
        let unlisted = unlisted_failures(&test.signatures, SIGNATURES_A_TEST, test.counts);
        lines.extend(unlisted.iter().map(|line| format!("- {line}")));
        self.lines(lines);
    }
}

/// Describes a test's attempts in one report, such as `fail → pass` for a retry. Variants, and
/// different tests with the same name, are separated by semicolons.
fn attempts_in_report<'a>(executions: impl ExactSizeIterator<Item = &'a Execution>) -> String {
    let left_out = executions.len().saturating_sub(ATTEMPTS_A_ROW);
    let mut parts: Vec<String> = Vec::new();
    for execution in executions.take(ATTEMPTS_A_ROW) {
        let mut statuses: Vec<String> = (execution.attempts.iter())
            .map(|attempt| match attempt.status.as_str() {
                word if attempt.status.is_failure() => format!("**{word}**"),
                word => word.to_owned(),
            })
            .collect();
        if statuses.len() > ATTEMPTS_A_ROW {
            statuses.splice(ATTEMPTS_A_ROW - 2..statuses.len() - 1, ["…".to_owned()]);
        }
        let variant =
            execution.variant.as_deref().map(|name| format!(" on {}", markdown_cell(name)));
        parts.push(statuses.join(" → ") + &variant.unwrap_or_default());
    }
    parts.extend((left_out > 0).then(|| format!("{left_out} more")));
    parts.join("; ")
}

fn describe(signature: &Signature) -> String {
    let place = signature.frames.first().map(|frame| format!(" in {}", markdown_code(frame)));
    format!(
        "{}{} (`{}`)",
        markdown_code(&signature.preview),
        place.unwrap_or_default(),
        signature.id
    )
}

fn in_suite(suite: &str) -> String {
    if suite.is_empty() { String::new() } else { format!(" in the suite {}", markdown_code(suite)) }
}

fn tally(counts: Counts) -> String {
    let parts = [(counts.pass, "pass"), (counts.failures(), "failure"), (counts.skip, "skip")];
    let parts = parts.into_iter().filter(|&(number, _)| number > 0);
    parts.map(|(number, noun)| count(number, noun)).collect::<Vec<String>>().join(", ")
}
