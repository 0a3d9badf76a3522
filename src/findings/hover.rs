//! The evidence for a test or an entry, on half a screen.

use jiff::Timestamp;

use super::card::{Card, Line, Linker};
use super::clues::DescribedClue;
use super::page::for_a_page;
use super::{Snapshot, TaskKind, Test, sentences};
use crate::evidence::{Evidence, SignatureCount, unlisted_failures};
use crate::history::TestId;
use crate::model::words::count;
use crate::model::{Position, Range};
use crate::register::Entry;

const SIGNATURES: usize = 3;
const FURTHER_MEMBERS: usize = 4;

pub struct Hover {
    card: Card,
    pub range: Range,
    /// The tests that its link to the full evidence opens.
    pub tests: Vec<TestId>,
    /// Whether there is evidence from before the assertions were replaced.
    has_earlier: bool,
    /// The tasks that can be started for the first test. `next_step` gives the same advice as text,
    /// for a client without links.
    pub tasks: Vec<TaskKind>,
    next_step: Option<Line>,
}

impl Snapshot {
    /// What to say about the test's name or the entry at `position`.
    pub fn hover(&self, path: &str, position: Position, now: Timestamp) -> Option<Hover> {
        match self.entry_at(path, position) {
            Some(entry) => Some(self.hover_on_entry(entry, now)),
            None => self.hover_on_definition(path, position, now),
        }
    }

    fn hover_on_definition(&self, path: &str, position: Position, now: Timestamp) -> Option<Hover> {
        let (location, family) = self.tests_at(path, position)?;
        let (worst, others) = family.split_first()?;
        let mut card = self.brief_card(worst, now);
        if !others.is_empty() {
            // Inherited tests share a name, and parameter sets a class.
            let shares_class = others
                .iter()
                .all(|test| test.evidence.key.classname == worst.evidence.key.classname);
            let name = |test: &Test| {
                if shares_class {
                    test.evidence.key.name.to_string()
                } else {
                    test.evidence.key.test_id()
                }
            };
            card.0.insert(
                0,
                Line::default()
                    .user_text(&name(worst))
                    .words(format!(", one of {} tests defined here", family.len())),
            );
            let troubled = others.iter().filter(|test| test.evidence.counts.failures() > 0);
            let listed: Vec<&Test> = troubled.clone().take(FURTHER_MEMBERS).collect();
            card.0.extend(listed.iter().map(|test| {
                Line::default().user_text(&name(test)).words(" · ").then(headline(&test.evidence))
            }));
            let (more, untroubled) =
                (troubled.clone().count() - listed.len(), others.len() - troubled.count());
            let rest = [(more, "with failures"), (untroubled, "with no failure")]
                .into_iter()
                .filter(|&(number, _)| number > 0);
            card.0.extend(rest.map(|(number, what)| {
                Line::new(format!("{} {what}", count(number, "other test")))
            }));
        }
        Some(self.hover_about(&family, card, location.range))
    }

    fn hover_on_entry(&self, entry: &Entry, now: Timestamp) -> Hover {
        let (quarantine, test) = self.quarantine_and_test(entry);
        let card = match &test {
            Some(test) => self.brief_card(test, now),
            None => {
                Card(vec![Line::new("No report has this test."), sentences::quarantine(quarantine)])
            }
        };
        self.hover_about(test.as_slice(), card, entry.range)
    }

    fn hover_about(&self, tests: &[Test], card: Card, range: Range) -> Hover {
        let tasks = tests.first().map(|worst| self.tasks_for(worst)).unwrap_or_default();
        let next_step = tests.first().and_then(|worst| self.next_step(worst, &tasks));
        let tests = for_a_page(tests.iter().map(|test| test.evidence.test));
        let has_earlier = tests.first().is_some_and(|&test| self.before_rewrite(test).is_some());
        Hover { card, range, tests, has_earlier, tasks, next_step }
    }

    /// The verdict, why the test fails, its runs and its last failure. The full evidence has the rest.
    fn brief_card(&self, test: &Test, now: Timestamp) -> Card {
        let evidence = &test.evidence;
        let mut lines = vec![headline(evidence)];
        lines.extend(self.explanations(test, self.clue_for_hover(test).as_slice()));
        // A cause says more than the proof that the test is flaky.
        lines.extend(
            sentences::reason(&evidence.reason).filter(|_| evidence.open_cause().is_none()),
        );
        lines.push(strip(evidence, now));
        lines.extend(sentences::circumstances(evidence));
        lines.extend(last_failure(evidence));
        lines.extend(self.notes(test));
        Card(lines)
    }

    pub fn card(&self, test: &Test, clues: &[DescribedClue], now: Timestamp) -> Card {
        let mut card = Card::of(&test.evidence, now);
        // Right after the verdict and the strip of runs.
        card.0.splice(2..2, self.explanations(test, clues));
        card.0.extend(self.notes(test));
        card
    }

    /// Its cause, and then its clues.
    pub(super) fn explanations(&self, test: &Test, clues: &[DescribedClue]) -> Vec<Line> {
        let cause = self.open_cause(test).map(|cause| cause.line());
        cause.into_iter().chain(clues.iter().map(DescribedClue::line)).collect()
    }

    /// What the source, the register and its other keys add to a test's evidence.
    pub(super) fn notes(&self, test: &Test) -> Vec<Line> {
        let mut lines = Vec::from_iter(test.is_gone.then(|| {
            Line::default().strong("Gone").words(" · later runs no longer have this test.")
        }));
        lines.extend(self.pollution_by(test));
        if let Some(quarantine) = test.quarantine {
            lines.push(sentences::quarantine(quarantine));
            lines.extend(sentences::stated_reason(quarantine.entry));
        }
        lines.extend(self.other_keys(test));
        lines
    }
}

impl Hover {
    /// `link` is an address that opens the full evidence, and `start` gives one that starts a task, if the
    /// client has such addresses.
    pub fn to_markdown(
        &self,
        link: Option<&str>,
        start: &dyn Fn(TaskKind) -> Option<String>,
        places: Linker,
    ) -> String {
        let Some(link) = link.filter(|_| !self.tests.is_empty()) else {
            return self.without_link().to_markdown(places);
        };
        let task = |&task: &TaskKind| Some(format!("[{}]({})", task.title(), start(task)?));
        let (mut links, mut card) =
            (Vec::from_iter(self.tasks.iter().filter_map(task)), self.card.clone());
        if links.is_empty() && self.next_step.is_some() {
            let later = Line::default()
                .strong(TaskKind::Verify.title())
                .words(" appears here once you have saved a fix.");
            let has_button = start(TaskKind::Verify).is_some();
            card.0.extend(if has_button { Some(later) } else { self.next_step.clone() });
        }
        let what = if self.has_earlier { "earlier" } else { "full" };
        links.push(format!("[Open the {what} evidence]({link})"));
        format!("{}\n\n{}", card.to_markdown(places), links.join(" · "))
    }

    pub fn to_plain(&self) -> String {
        self.without_link().to_plain()
    }

    fn without_link(&self) -> Card {
        let mut card = self.card.clone();
        card.0.extend(self.next_step.clone());
        card.0.extend(self.has_earlier.then(|| {
            Line::new("The action to open the full evidence has the earlier runs, as has ")
                .user_text("flakesight show")
        }));
        card
    }
}

impl Card {
    pub fn of(evidence: &Evidence, now: Timestamp) -> Self {
        Self([summary(evidence, now), signatures(evidence)].concat())
    }
}

pub(super) fn summary(evidence: &Evidence, now: Timestamp) -> Vec<Line> {
    [vec![headline(evidence), strip(evidence, now)], sentences::grounds(evidence)].concat()
}

/// The test's last failure, with how often it has occurred and how many other kinds of failure
/// there were.
fn last_failure(evidence: &Evidence) -> Option<Line> {
    let mut newest_first = evidence.runs.iter().rev();
    let (run, last) = newest_first.find_map(|run| Some((run, run.attempts.last_failure()?)))?;
    let all = evidence.signatures();
    let times = all.iter().find(|one| one.signature.id == last.id).map_or(1, |one| one.count);
    let lead = match times {
        _ if evidence.is_latest_failure_new() => "The latest failure is new: ".to_owned(),
        1 => "Last failure: ".to_owned(),
        _ => format!("Last failure, seen {times} times: "),
    };
    let mut line = Line::new(lead).user_text(&last.preview);
    if !run.report.place.is_of_started_run() {
        line = line.words(" · ").user_text(&run.report.place.to_string());
    }
    let others = (all.len() > 1)
        .then(|| format!(" · it has also failed in {}", count(all.len() - 1, "other way")));
    Some(line.words(others.unwrap_or_default()))
}

/// The commonest failures, each with the latest report that has it.
pub(super) fn signatures(evidence: &Evidence) -> Vec<Line> {
    let signatures = evidence.signatures();
    let line = |counted: &SignatureCount| {
        let report =
            evidence.latest_with(counted.signature).map(|run| run.report.place.to_string());
        let line = Line::new(format!("{}× ", counted.count)).user_text(&counted.signature.preview);
        line.words(" · ").user_text(&report.unwrap_or_default())
    };
    let unlisted = unlisted_failures(&signatures, SIGNATURES, evidence.counts);
    signatures
        .iter()
        .take(SIGNATURES)
        .map(line)
        .chain(unlisted.into_iter().map(Line::new))
        .collect()
}

pub(super) fn headline(evidence: &Evidence) -> Line {
    let rate = match evidence.rate() {
        rate if rate.runs == 0 && evidence.outages() > 0 => "run only in outages".to_owned(),
        rate => sentences::rate(rate),
    };
    Line::default().strong(sentences::heading(evidence)).words(" · ").words(rate)
}

fn strip(evidence: &Evidence, now: Timestamp) -> Line {
    let newest = evidence.latest().first().map_or(now, |test| test.report.time);
    Line::default()
        .user_text(&sentences::strip(evidence))
        .words(format!(" newest last, {}", ago(newest, now)))
}

fn ago(time: Timestamp, now: Timestamp) -> String {
    let minutes = now.duration_since(time).as_mins().max(0) as usize;
    match minutes {
        0 => "just now".to_owned(),
        1..120 => format!("{} ago", count(minutes, "minute")),
        120..2880 => format!("{} hours ago", minutes / 60),
        _ => format!("{} days ago", minutes / 1440),
    }
}
