//! The troublesome and the quarantined tests, for an editor's list of them.

use foldhash::HashSet;

use super::{Finding, Snapshot, sentences};
use crate::evidence::Rate;
use crate::history::TestId;
use crate::locate::Location;
use crate::model::Code;
use crate::model::safe::label;
use crate::register::{Entry, State};

/// A test that has a finding, other than that it is quarantined. Its texts are one plain line each.
pub struct TroublesomeTest {
    pub id: TestId,
    pub name: String,
    pub code: Code,
    pub heading: &'static str,
    pub rate: Rate,
    pub summary: String,
    pub details: Vec<String>,
    /// Where its finding is.
    pub location: Location,
}

/// An entry of the register. Its texts are one plain line each.
pub struct QuarantinedTest {
    pub id: Option<TestId>,
    pub name: String,
    pub needs_attention: bool,
    pub summary: String,
    pub details: Vec<String>,
    pub entry: Location,
    pub definition: Option<Location>,
}

impl Snapshot {
    /// The most troublesome first.
    pub fn troublesome(&self) -> Vec<TroublesomeTest> {
        let mut seen = HashSet::default();
        let members = self
            .findings()
            .iter()
            .flat_map(|one| one.tests.iter().map(move |&test| (test, &**one)));
        let describe = |(id, finding): (TestId, &Finding)| {
            let test = self.test(id);
            let (code, _) = test.code().filter(|&(code, _)| code != Code::Quarantined)?;
            let evidence = &test.evidence;
            let mut details = vec![label(&evidence.key.test_id()), sentences::strip(evidence)];
            details.extend(self.open_cause(&test).map(|cause| cause.sentence().to_plain()));
            details.extend(sentences::grounds(evidence).iter().map(|line| line.to_plain()));
            let described = TroublesomeTest {
                id,
                name: label(&evidence.key.name),
                code,
                heading: if code == Code::CauseFound {
                    "Cause found"
                } else {
                    sentences::heading(evidence)
                },
                rate: evidence.rate(),
                summary: sentences::tally(evidence.rate()),
                details,
                location: finding.location.clone(),
            };
            Some((evidence.rank(), described))
        };
        let mut ranked: Vec<_> =
            members.filter(|(test, _)| seen.insert(*test)).filter_map(describe).collect();
        ranked.sort_by(|(a, _), (b, _)| a.cmp(b));
        ranked.into_iter().map(|(_, test)| test).collect()
    }

    /// Those that need attention first, then by their end.
    pub fn quarantined(&self) -> Vec<QuarantinedTest> {
        let findings = self.findings_in(&self.facts.register_path);
        let describe = |entry: &Entry| {
            let (quarantine, test) = self.about(entry);
            let from = findings.partition_point(|one| one.location.range.start < entry.range.start);
            let own = findings[from..].iter();
            let own = own.take_while(|one| entry.range.touches(one.location.range.start));
            let problems: Vec<String> =
                own.map(|one| format!("{}: {}", one.code.as_str(), one.message)).collect();
            let given = &entry.test_id;
            let described = QuarantinedTest {
                id: test.as_ref().map(|test| test.evidence.test),
                name: label(test.as_ref().map_or(&given.value, |test| &test.evidence.key.name)),
                needs_attention: !problems.is_empty() || quarantine.standing.state != State::Active,
                summary: self.progress(entry, quarantine.standing),
                details: [label(&given.value), sentences::quarantine(quarantine).to_plain()]
                    .into_iter()
                    .chain(sentences::stated_reason(entry).map(|line| line.to_plain()))
                    .chain(problems)
                    .collect(),
                entry: Location { path: self.facts.register_path.clone(), range: given.range },
                definition: test.and_then(|test| test.location().cloned()),
            };
            ((!described.needs_attention, quarantine.standing.days_left), described)
        };
        let mut all: Vec<_> = self.entries().iter().map(describe).collect();
        all.sort_by_key(|(urgency, _)| *urgency);
        all.into_iter().map(|(_, entry)| entry).collect()
    }
}
