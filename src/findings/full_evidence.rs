//! All the evidence for a test, on a page: its failures in full, and its runs.

use jiff::Timestamp;

use super::card::Line;
use super::page::{Block, Page, for_a_page};
use super::{SelectedRuns, Snapshot, Test, hover, on_tests, sentences};
use crate::evidence::{Evidence, SignatureCount, is_decisive, unlisted_failures};
use crate::history::{TestId, TestRun};
use crate::locate::Location;
use crate::model::words::{count, minute, shorten};
use crate::model::{Range, safe};
use crate::report::Outcome;

const FAILURES: usize = 10;

/// How many of the latest runs are all listed. Older runs are listed only if they had a failure.
const LATEST_RUNS: usize = 20;

impl Snapshot {
    pub fn full_evidence(&self, tests: &[TestId], now: Timestamp) -> Option<Page> {
        let name = self.facts.runs.key(*tests.first()?).name.trim();
        let tests = for_a_page(tests.iter().copied()).into_iter().map(|test| self.test(test));
        let tests = Vec::from_iter(tests);
        let runs = self.runs_of(&tests);
        let blocks = tests.iter().flat_map(|test| self.blocks(test, &runs, now)).collect();
        Some(Page { title: safe::line(&shorten(name, 60)), blocks })
    }

    fn blocks(&self, test: &Test, runs: &SelectedRuns, now: Timestamp) -> Vec<Block> {
        let evidence = &test.evidence;
        let title = Line::default().user_text(evidence.key.test_id().trim());
        let mut blocks = vec![Block::Heading(1, title), Block::Paragraph(location_line(test))];
        let lines = hover::summary(evidence, now)
            .into_iter()
            .chain(runs.cost_line(test))
            .chain(self.notes(test));
        blocks.extend(lines.map(Block::Paragraph));
        if let Some(found) = self.open_cause(test) {
            let (when, reproduce) = (minute(found.cause.found), &found.cause.reproduce);
            let origin = match reproduce.is_empty() {
                true => format!("A teammate found it on {when}."),
                false => {
                    format!("Found on {when}. This shows the failure, from the workspace's root:")
                }
            };
            blocks.extend([
                Block::Heading(2, Line::new("Cause")),
                Block::Paragraph(found.line()),
                Block::Paragraph(Line::new(origin)),
            ]);
            blocks.extend((!reproduce.is_empty()).then(|| Block::Listing(reproduce.clone())));
        }
        let clues = runs.clues(test);
        blocks.extend(
            (!clues.is_empty()).then(|| Block::Heading(2, Line::new("Clues from its history"))),
        );
        for found in clues {
            blocks.extend([
                Block::Paragraph(found.sentence),
                Block::Bars(self.clue_picture(&found.clue)),
            ]);
        }
        blocks.extend(failures_and_runs(self, evidence, 2));
        if let Some(earlier) = self.before_rewrite(evidence.test) {
            blocks.push(Block::Heading(2, Line::new(sentences::BEFORE_REWRITE)));
            blocks.extend(hover::summary(&earlier, now).into_iter().map(Block::Paragraph));
            blocks.extend(failures_and_runs(self, &earlier, 3));
        }
        blocks
    }
}

fn location_line(test: &Test) -> Line {
    let mut line = match (test.definitions(), test.why_unlocated()) {
        ([], Some((_, why))) => Line::new("Not located: ").user_text(&why),
        (places, _) => Line::joined(places.iter().map(|at| Line::default().place(at)), ", "),
    };
    if !test.evidence.key.suite.is_empty() {
        line = line.words(" · suite ").user_text(&test.evidence.key.suite);
    }
    line
}

fn failures_and_runs(snapshot: &Snapshot, evidence: &Evidence, level: usize) -> Vec<Block> {
    let (signatures, mut blocks) = (evidence.signatures(), Vec::new());
    for (number, counted) in (1..).zip(signatures.iter().take(FAILURES)) {
        let Some(run) = evidence.latest_with(counted.signature) else { continue };
        let failure = snapshot.failure_text(run, counted.signature);
        let title = Line::new(format!("Failure #{number} · {}", count(counted.count, "time")));
        let seen = Line::new(format!("Last on {} in ", minute(run.report.time))).then(report(run));
        blocks.push(Block::Heading(level, title));
        blocks.push(Block::Paragraph(seen));
        let all = [&failure].into_iter().chain(&failure.further);
        blocks.extend(all.map(|one| Block::Listing(one.in_full())));
        blocks.push(Block::Paragraph(Line::new("Signature ").user_text(&counted.signature.id)));
    }
    let unlisted = unlisted_failures(&signatures, FAILURES, evidence.counts);
    blocks.extend(unlisted.into_iter().map(|words| Block::Paragraph(Line::new(words))));

    let newest_first = evidence.runs.iter().rev().enumerate();
    let listed: Vec<&TestRun> = newest_first
        .filter(|(age, run)| *age < LATEST_RUNS || run.has_failure())
        .map(|(_, run)| run)
        .collect();
    blocks.push(Block::Heading(level, Line::new("Runs, newest first")));
    blocks.push(table(&listed, &signatures[..signatures.len().min(FAILURES)]));
    let others = evidence.runs.len() - listed.len();
    let others = (others > 0)
        .then(|| format!("Not listed: {} with no failure.", count(others, "earlier run")));
    blocks.extend(others.map(|words| Block::Paragraph(Line::new(words))));
    blocks
}

/// The table of runs. A column that would be empty in every row is left out.
fn table(runs: &[&TestRun], signatures: &[SignatureCount]) -> Block {
    let named = |name: Option<&str>| name.map(|name| Line::default().user_text(name));
    let failures = |run: &TestRun| {
        let has = |counted: &SignatureCount| {
            run.attempts.failures().any(|one| one.id == counted.signature.id)
        };
        let numbers = (1..).zip(signatures).filter(|(_, counted)| has(counted));
        let numbers: Vec<String> = numbers.map(|(number, _)| format!("#{number}")).collect();
        (!numbers.is_empty()).then(|| Line::new(numbers.join(", ")))
    };
    type Cell<'a> = &'a dyn Fn(&TestRun) -> Option<Line>;
    let columns: [(&str, Cell); 7] = [
        ("Result", &|run| Some(result(run))),
        ("Failure", &failures),
        ("Began", &|run| Some(Line::new(minute(run.report.time)))),
        ("Code", &|run| {
            let commit = run.report.run.commit.as_deref().map(sentences::short_commit);
            match commit {
                None if run.report.is_local => Some(Line::new("local")),
                Some(commit) if run.report.is_local => {
                    Some(Line::new("local, on ").user_text(commit))
                }
                _ => named(run.report.commit().and(commit)),
            }
        }),
        ("Branch", &|run| named(run.report.run.branch.as_deref())),
        ("Variant", &|run| named(run.variant)),
        ("Report", &|run| Some(report(run))),
    ];
    let (head, cells): (Vec<&str>, Vec<Cell>) =
        columns.into_iter().filter(|(_, cell)| runs.iter().any(|run| cell(run).is_some())).unzip();
    let row = |run: &&TestRun| cells.iter().map(|cell| cell(run).unwrap_or_default()).collect();
    Block::Table { head, rows: runs.iter().map(row).collect() }
}

fn result(run: &TestRun) -> Line {
    let outcome = is_decisive(run).then(|| run.attempts.outcome());
    let (sign, words) = sentences::sign(outcome);
    let line = Line::new(format!("{sign} "));
    if outcome.is_some_and(Outcome::has_failure) { line.strong(words) } else { line.words(words) }
}

/// Names the execution's report, with a link if it is still on disk.
fn report(run: &TestRun) -> Line {
    let (place, line) = (&run.report.place, Line::default());
    let whole = || Location { path: place.file.clone(), range: Range::default() };
    match (run.report.is_current, &run.report.run.ci_id) {
        (true, _) => line.link(&place.to_string(), on_tests::testcase(run).unwrap_or_else(whole)),
        (false, Some(id)) => line.words("run ").user_text(id),
        (false, None) => line.user_text(&place.to_string()),
    }
}
