//! The evidence for a test or an entry, on half a screen.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::card::{Card, Line};
use super::{Quarantine, Snapshot, Test, sentences};
use crate::evidence::{Evidence, unlisted_failures};
use crate::history::{Identity, TestRun};
use crate::locate::Location;
use crate::model::words::count;
use crate::model::{Position, Range};
use crate::register::Entry;

const SIGNATURES: usize = 3;
const FURTHER_MEMBERS: usize = 4;

impl Snapshot {
    /// What to say about the test's name or the entry at `position`, and its range.
    pub fn hover(&self, path: &str, position: Position, now: Timestamp) -> Option<(Card, Range)> {
        match self.entry_at(path, position) {
            Some(entry) => Some((self.card_of_entry(entry, now), entry.range)),
            None => self.hover_on_definition(path, position, now),
        }
    }

    /// The definition whose name is at `position`, and its tests, the worst first.
    pub(super) fn tests_at(
        &self,
        path: &str,
        position: Position,
    ) -> Option<(Location, Vec<Test<'_>>)> {
        let (location, may_fit) = self.facts.locator.definition_at(path, position)?;
        let runs = &self.facts.runs;
        let is_here = |line: u32| line.checked_sub(1) == Some(position.line);
        let is_named =
            runs.history().interner.settings().any(|setting| setting.line.is_some_and(is_here));
        let is_near = |&test: &Identity| {
            runs.keys_of(test).any(|key| may_fit(runs.key(key)))
                || (is_named && runs.lines(test).any(is_here))
        };
        let mut near: BTreeSet<Identity> = runs.tests().filter(is_near).collect();
        let bequests = near
            .iter()
            .flat_map(|&test| runs.keys_of(test))
            .flat_map(|key| self.facts.resolution.about(key));
        near.extend(
            bequests
                .filter(|one| one.is_bequest())
                .map(|one| runs.test_with(one.old))
                .collect::<Vec<_>>(),
        );
        let defined_here = |tests: BTreeSet<Identity>| -> Vec<Test> {
            tests
                .into_iter()
                .map(|test| self.test(test))
                .filter(|test| test.definitions().contains(&location))
                .collect()
        };
        let mut family = defined_here(near);
        // It may have been renamed since the last run.
        if family.is_empty()
            && self.facts.locator.mark(&location).is_some_and(|mark| mark.body.is_some())
        {
            family = defined_here(
                self.last_defined_in(path).into_iter().map(|(test, _)| test).collect(),
            );
        }
        family.sort_by_cached_key(|test| (test.evidence.verdict(), test.evidence.rank()));
        Some((location, family))
    }

    fn hover_on_definition(
        &self,
        path: &str,
        position: Position,
        now: Timestamp,
    ) -> Option<(Card, Range)> {
        let (location, family) = self.tests_at(path, position)?;
        let (worst, others) = family.split_first()?;
        let mut card = self.card(worst, now);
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
                    .foreign(&name(worst))
                    .words(format!(", one of {} tests defined here", family.len())),
            );
            let troubled = others.iter().filter(|test| test.evidence.counts.failures() > 0);
            let listed: Vec<&Test> = troubled.clone().take(FURTHER_MEMBERS).collect();
            card.0.extend(listed.iter().map(|test| {
                Line::default().foreign(&name(test)).words(" · ").then(headline(&test.evidence))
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
        Some((card, location.range))
    }

    fn card_of_entry(&self, entry: &Entry, now: Timestamp) -> Card {
        let matched = self.matched(entry);
        let Some(test) =
            matched.tests.first().or(matched.renamed.as_ref()).map(|&test| self.test(test))
        else {
            let quarantine = Quarantine { entry, standing: self.standing(entry), gap: None };
            return Card(vec![
                Line::new("No report has this test."),
                sentences::quarantine(quarantine),
            ]);
        };
        self.card(&Test { quarantine: Some(self.quarantine(entry, &test)), ..test }, now)
    }

    pub fn card(&self, test: &Test, now: Timestamp) -> Card {
        let mut card = Card::of(&test.evidence, now);
        if let Some(quarantine) = test.quarantine {
            card.0.push(sentences::quarantine(quarantine));
            let reason = quarantine.entry.reason.as_ref().filter(|reason| !reason.is_empty());
            card.0.extend(reason.map(|reason| Line::new("Reason: ").foreign(reason)));
        }
        card.0.extend(self.lineage(test));
        card
    }
}

impl Card {
    pub fn of(evidence: &Evidence, now: Timestamp) -> Self {
        let classification = evidence.counts.classification().as_str();
        let mut lines =
            vec![headline(evidence).words(" · ").foreign(classification), strip(evidence, now)];
        lines.extend(sentences::reason(&evidence.reason));

        lines.extend(sentences::variants(evidence));
        lines.extend(sentences::outages(evidence));
        lines.extend(sentences::latest_failure(evidence));

        let signatures = evidence.signatures();
        for counted in signatures.iter().take(SIGNATURES) {
            let has_it = |test: &&TestRun| {
                test.attempts.failures().any(|failure| failure.signature.id == counted.signature.id)
            };
            let report = evidence.runs.iter().rfind(has_it).map(|test| test.part.place.to_string());
            let line =
                Line::new(format!("{}× ", counted.count)).foreign(&counted.signature.preview);
            lines.push(line.words(" · ").foreign(&report.unwrap_or_default()));
        }
        lines.extend(
            unlisted_failures(&signatures, SIGNATURES, evidence.counts).into_iter().map(Line::new),
        );
        Self(lines)
    }
}

fn headline(evidence: &Evidence) -> Line {
    let rate = match evidence.rate() {
        rate if rate.runs == 0 && evidence.outages() > 0 => "run only in outages".to_owned(),
        rate => sentences::rate(rate),
    };
    Line::default().strong(sentences::heading(evidence)).words(" · ").words(rate)
}

fn strip(evidence: &Evidence, now: Timestamp) -> Line {
    let newest = evidence.latest().first().map_or(now, |test| test.part.time);
    Line::default()
        .foreign(&sentences::strip(evidence))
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
