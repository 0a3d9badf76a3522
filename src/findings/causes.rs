//! What `investigate` has found, shown on the test that fails and on its culprits.

use std::collections::BTreeMap;

use super::card::Line;
use super::cause_sentences::{cause_heading, sentence};
use super::{Finding, Snapshot, Test};
use crate::evidence::Evidence;
use crate::history::{CauseKind, Culprit, FlakeCause, TestId};
use crate::locate::{Hints, Location};
use crate::model::words::count;
use crate::model::{Code, Range, Severity};
use crate::report::Outcome;

const VICTIMS_NAMED: usize = 3;

/// For the location of each culprit, the tests that it pollutes. Each test comes with whether an
/// edit may have outdated its cause.
pub(super) type Polluters = BTreeMap<Location, Vec<(TestId, bool)>>;

/// A cause, with what the source says about it now.
pub struct LocatedCause<'a> {
    pub cause: &'a FlakeCause,
    /// The definition of each culprit, if it was found.
    pub places: Vec<Option<Location>>,
    /// Whether the test or a culprit has been edited or removed since.
    pub may_be_outdated: bool,
}

impl LocatedCause<'_> {
    pub fn sentence(&self) -> Line {
        let note = " An edit since then may have changed that.";
        sentence(self.cause, &self.places).words(if self.may_be_outdated { note } else { "" })
    }

    pub(super) fn line(&self) -> Line {
        Line::default().strong(cause_heading(self.cause.kind)).words(" · ").then(self.sentence())
    }

    /// Each culprit that has a place.
    pub(super) fn culprits(&self) -> impl Iterator<Item = (&Culprit, &Location)> {
        let all = self.cause.culprits.iter().zip(&self.places);
        all.filter_map(|(culprit, place)| Some((culprit, place.as_ref()?)))
    }

    pub(super) fn related(&self) -> Vec<(Location, String)> {
        let role = match self.cause.kind {
            CauseKind::Polluted => "It fails after",
            _ => "It passes only after",
        };
        let describe = |(culprit, at): (&Culprit, &Location)| {
            let what = if culprit.is_file { "this file is loaded" } else { "this test" };
            (at.clone(), format!("{role} {what}"))
        };
        self.culprits().map(describe).collect()
    }
}

impl Evidence<'_> {
    /// Its cause, unless that is known to be gone.
    pub fn open_cause(&self) -> Option<&FlakeCause> {
        let has_passed_since = |cause: &FlakeCause| {
            let later = self.runs.iter().filter(|run| run.report.time > cause.found);
            later.map(|run| run.attempts.outcome()).any(|outcome| outcome == Outcome::Passed)
        };
        let is_gone =
            |cause: &&FlakeCause| cause.kind == CauseKind::AlwaysFails && has_passed_since(cause);
        self.cause.filter(|cause| self.fix.is_none() && !is_gone(cause))
    }
}

impl Snapshot {
    /// `definition` is that of the test whose cause it is.
    pub fn locate_cause<'a>(
        &self,
        cause: &'a FlakeCause,
        definition: Option<&Location>,
    ) -> LocatedCause<'a> {
        let places = Vec::from_iter(cause.culprits.iter().map(|one| self.place_of(one)));
        let then = [cause.body].into_iter().chain(cause.culprits.iter().map(|one| one.body));
        let now = [definition].into_iter().chain(places.iter().map(Option::as_ref));
        let may_be_outdated =
            then.zip(now).any(|(then, at)| then.is_some() && then != self.body_at(at));
        LocatedCause { cause, places, may_be_outdated }
    }

    /// Stores the current body hashes of the test and its culprits in `cause`, so that a later edit
    /// can be detected.
    pub fn note_bodies(&self, cause: &mut FlakeCause, definition: Option<&Location>) {
        cause.body = self.body_at(definition);
        for culprit in &mut cause.culprits {
            culprit.body = self.body_at(self.place_of(culprit).as_ref());
        }
    }

    pub(super) fn open_cause<'a>(&self, test: &'a Test) -> Option<LocatedCause<'a>> {
        Some(self.locate_cause(test.evidence.open_cause()?, test.location()))
    }

    fn body_at(&self, definition: Option<&Location>) -> Option<u32> {
        Some(self.facts.locator.fingerprint(definition?)?.body?.hash())
    }

    fn place_of(&self, Culprit { key, is_file, path, .. }: &Culprit) -> Option<Location> {
        let (locator, runs) = (&self.facts.locator, &self.facts.runs);
        if *is_file {
            let path = path.clone().filter(|path| locator.fingerprints(path).next().is_some())?;
            return Some(Location { path, range: Range::default() });
        }
        match runs.with_key(key) {
            [known] => self.test(runs.test_with(*known)).location().cloned(),
            _ => {
                let found =
                    locator.find(key, &Hints { file: path.as_deref(), ..Hints::default() }).ok()?;
                found.first().filter(|_| found.len() == 1).cloned()
            }
        }
    }

    /// Worked out once for each snapshot, since every hover and every triage row asks for it.
    fn polluters(&self) -> &Polluters {
        self.polluters.get().unwrap_or_else(|| {
            // This runs outside `get_or_init`, so that no thread waits here while a source is parsed.
            let found = self.find_polluters();
            self.polluters.get_or_init(|| found)
        })
    }

    fn judge_victims(&self, victims: &[(TestId, bool)]) -> Vec<(Test<'_>, bool)> {
        victims.iter().map(|&(id, may_be_outdated)| (self.test(id), may_be_outdated)).collect()
    }

    fn find_polluters(&self) -> Polluters {
        let mut all = Polluters::new();
        let mut diagnosed = Vec::from_iter(self.facts.runs.diagnosed_tests());
        diagnosed.sort_by_key(|&test| self.facts.runs.order_of(test));
        diagnosed.dedup();
        for id in diagnosed {
            let test = self.test(id);
            let found = self.open_cause(&test).filter(|it| it.cause.kind == CauseKind::Polluted);
            let Some(found) = found.filter(|_| !test.is_gone) else { continue };
            for (_, at) in found.culprits() {
                all.entry(at.clone())
                    .or_default()
                    .push((test.evidence.test, found.may_be_outdated));
            }
        }
        all
    }

    /// The culprits that have a finding in that file, each with its victims.
    pub(super) fn culprits_in(&self, path: &str) -> Vec<(Location, Vec<TestId>)> {
        if self.findings_in(path).iter().all(|finding| finding.code != Code::Pollutes) {
            return Vec::new();
        }
        let here = self.polluters().iter().filter(|(at, _)| *at.path == *path);
        here.map(|(at, victims)| (at.clone(), victims.iter().map(|&(test, _)| test).collect()))
            .collect()
    }

    /// One finding for each culprit, however many victims it has.
    pub(super) fn on_polluters(&self) -> Vec<Finding> {
        let finding = |(at, victims): (&Location, &Vec<(TestId, bool)>)| {
            let victims = self.judge_victims(victims);
            let message = format!("Pollutes: {}", pollution(at, &victims).to_plain());
            let mut finding = Finding::new(&at.path, at.range, Code::Pollutes, message);
            if victims.iter().all(|&(_, may_be_outdated)| may_be_outdated) {
                finding.severity = Severity::Hint;
                finding.message +=
                    " An edit since then may have changed that; `flakesight verify` will tell.";
            }
            let relate = |(test, _): &(Test, bool)| {
                Some((test.location()?.clone(), "This test fails after it".to_owned()))
            };
            Finding { related: victims.iter().filter_map(relate).collect(), ..finding }
        };
        self.polluters().iter().map(finding).collect()
    }

    /// For the hover of a test that pollutes others.
    pub(super) fn pollution_by(&self, test: &Test) -> Option<Line> {
        let (at, victims) = self.polluters().get_key_value(test.location()?)?;
        let victims = self.judge_victims(victims);
        Some(Line::default().strong("Pollutes").words(" · ").then(pollution(at, &victims)))
    }
}

fn pollution(culprit: &Location, victims: &[(Test, bool)]) -> Line {
    let name = |(test, _): &(Test, bool)| test.linked_name();
    let named = Line::joined(victims.iter().take(VICTIMS_NAMED).map(name), ", ");
    let more = (victims.len() > VICTIMS_NAMED)
        .then(|| format!(" and {}", count(victims.len() - VICTIMS_NAMED, "more test")));
    let verbs = if victims.len() == 1 { " passes alone and fails" } else { " pass alone and fail" };
    let when = if culprit.range == Range::default() {
        "once this file is loaded"
    } else {
        "after this test"
    };
    named.words(format!("{}{verbs} {when}.", more.unwrap_or_default()))
}
