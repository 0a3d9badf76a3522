//! What a person can do about a test or an entry, mostly as edits that their editor makes.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::drafting::{DraftOptions, QUARANTINE_DAYS};
use super::on_register::named;
use super::page::for_a_page;
use super::{Finding, Snapshot, TaskKind, Test};

use crate::history::TestId;
use crate::locate::Location;
use crate::model::safe::{self, quoted};
use crate::model::{Code, Edit, FilePath, Key, Range};
use crate::register::{Draft, Entry, Owners, Register};
use crate::runners;

/// The most tests with one definition that get an action of their own.
const MOST_NAMED: usize = 5;

const MOST_SUGGESTIONS: usize = 3;

pub struct Action {
    /// One line of plain text, which tells it from the other actions at its place.
    pub title: String,
    /// The codes of the findings that it resolves. An action with none is not shown as a quick fix.
    pub codes: &'static [Code],
    pub effect: ActionEffect,
}

pub enum ActionEffect {
    Edit(FilePath, Vec<(Range, String)>),
    OpenEvidence(Vec<TestId>),
    Forget(Vec<TestId>),
    GoTo(Location),
    Start(TaskKind, TestId),
}

impl Snapshot {
    /// The actions for the lines of `range`.
    pub fn actions(
        &self,
        (path, range): (&str, Range),
        owners: &dyn Fn() -> Owners,
    ) -> Vec<Action> {
        let here: Vec<&Finding> = self
            .findings_in(path)
            .iter()
            .map(|one| &**one)
            .filter(|one| one.location.range.shares_a_line(range))
            .collect();
        if *self.facts.register_path == *path {
            return self.actions_in_register(range, &here);
        }
        let mut ids: BTreeSet<TestId> =
            here.iter().flat_map(|finding| finding.tests.iter().copied()).collect();
        let at_cursor = self.tests_at(path, range.start).into_iter().flat_map(|(_, tests)| tests);
        ids.extend(at_cursor.map(|test| test.evidence.test));
        let mut tests: Vec<Test> = ids.into_iter().map(|test| self.test(test)).collect();
        tests.sort_by_cached_key(|test| test.rank());

        let outdated = tests.iter().find_map(|test| self.outdated_entry_of(test));
        let mut actions = Vec::from_iter(outdated.and_then(|entry| {
            let key = *self.current_keys(entry).first()?;
            self.update_entry_action(
                entry,
                key,
                format!("Update its quarantine entry to {}", self.new_name(entry, key)),
            )
        }));
        actions.extend(self.culprit_actions(&tests));
        actions.extend(self.task_actions(&tests, (path, range)));
        actions.extend(self.quarantine_actions(&tests, owners));
        let listed = tests.iter().filter_map(|test| Some((test, test.quarantine?.entry)));
        for (test, entry) in listed.take(MOST_NAMED) {
            actions.extend(
                self.renew_and_remove_actions(entry, &format!("the quarantine of {}", name(test))),
            );
        }
        actions.extend(self.identity_actions(&tests));
        actions.extend(self.evidence_actions(&tests));
        actions
    }

    /// The actions that start a task for the worst of `tests`, or for the victims of a culprit that
    /// is defined in `range`.
    fn task_actions(&self, tests: &[Test], (path, range): (&str, Range)) -> Vec<Action> {
        let own = tests.first().into_iter().flat_map(|worst| {
            self.tasks_for(worst).into_iter().map(|task| (task, worst.evidence.test))
        });
        let culprits =
            self.culprits_in(path).into_iter().filter(|(at, _)| at.range.shares_a_line(range));
        let of_victims = culprits
            .filter_map(|(_, victims)| Some((self.task_for_victims(&victims)?, victims[0])));
        let mut all = Vec::from_iter(own.chain(of_victims));
        all.dedup_by_key(|&mut (task, _)| task);
        let action = |(task, test): (TaskKind, _)| Action {
            title: task.title().to_owned(),
            codes: &[],
            effect: ActionEffect::Start(task, test),
        };
        all.into_iter().map(action).collect()
    }

    /// The action that points `entry` at the test with `key`. If the test has gained parameters,
    /// the entry is changed to cover the whole family.
    fn update_entry_action(&self, entry: &Entry, key: &Key, title: String) -> Option<Action> {
        let (suite, test_id, is_family) = self.new_pair(entry, key);
        let edit = |register: &Register| register.retargeting(entry, (&suite, &test_id), is_family);
        self.action(
            title,
            &[Code::UnknownTest, Code::TestRenamed, Code::Flaky, Code::Suspect, Code::Broken],
            edit,
        )
    }

    fn new_pair(&self, entry: &Entry, key: &Key) -> (Arc<str>, String, bool) {
        let has_gained_parameters =
            self.subject_of(entry).is_some_and(|it| !self.successors(it).is_empty());
        let is_live = self.register().is_some_and(|register| !register.is_snapshot);
        let family = runners::family_pair(key).filter(|_| has_gained_parameters && is_live);
        let is_family = entry.is_family || family.is_some();
        let (suite, test_id) = family.unwrap_or_else(|| entry.pair_for(key));
        (suite, test_id, is_family)
    }

    fn new_name(&self, entry: &Entry, key: &Key) -> String {
        match self.new_pair(entry, key) {
            (_, test_id, true) => format!("{} with any parameters", quoted(&test_id)),
            _ => named(key, entry),
        }
    }

    fn culprit_actions(&self, tests: &[Test]) -> Vec<Action> {
        let mut actions: Vec<Action> = Vec::new();
        for cause in tests.iter().filter_map(|test| self.open_cause(test)) {
            for (culprit, at) in cause.culprits() {
                let title = format!("Go to the culprit, {}", quoted(culprit.key.name.trim()));
                if actions.iter().all(|other| other.title != title) {
                    actions.push(Action {
                        title,
                        codes: &[],
                        effect: ActionEffect::GoTo(at.clone()),
                    });
                }
            }
        }
        actions
    }

    /// The actions that open and forget the evidence. A test that has only ever passed gets none,
    /// or every test's name would have a light bulb.
    fn evidence_actions(&self, tests: &[Test]) -> Vec<Action> {
        let has_failed = |test: &&Test| {
            self.facts.runs.has_failed(test.evidence.test) || test.evidence.cause.is_some()
        };
        let failed: Vec<&Test> = tests.iter().filter(has_failed).collect();
        let what = match failed[..] {
            [] => return Vec::new(),
            [only] => name(only),
            _ => format!("the {} tests that have failed", failed.len()),
        };
        let failed: Vec<TestId> = failed.iter().map(|test| test.evidence.test).collect();
        let open = open_evidence_action(failed.iter().copied());
        let title = format!("Forget the evidence of {what} for good");
        let forget = Action { title, codes: &[], effect: ActionEffect::Forget(failed) };
        [open].into_iter().chain(self.facts.is_stored.then_some(forget)).collect()
    }

    fn quarantine_actions(&self, tests: &[Test], owners: &dyn Fn() -> Owners) -> Vec<Action> {
        const CODES: &[Code] = &[Code::Flaky, Code::Suspect, Code::Broken, Code::NeedsReview];
        let owners = std::cell::LazyCell::new(owners);
        let options =
            DraftOptions { may_use_login: true, lists_signatures: true, ..DraftOptions::default() };
        let draft = |test: &Test| {
            let draft = self.draft(test, &options, &owners).ok()?;
            let family = || format!("{} with any parameters", quoted(draft.test_id.trim()));
            Some((if draft.is_family { family() } else { name(test) }, draft))
        };
        let (names, drafts): (Vec<String>, Vec<Draft>) =
            tests.iter().filter(|test| self.needs_entry(test)).filter_map(draft).unzip();
        if let Some(problem) =
            self.register().and_then(Register::obstacle).filter(|_| !drafts.is_empty())
        {
            let (path, line) = (&self.facts.register_path, problem.range.start.line_number());
            let title = format!(
                "To quarantine it, first mend {}:{line}: {}",
                safe::line(path),
                problem.message
            );
            let effect = ActionEffect::GoTo(Location { path: path.clone(), range: problem.range });
            return vec![Action { title, codes: CODES, effect }];
        }
        let action = |what: &str, drafts: &[Draft]| {
            let owner = quoted(&drafts[0].owner);
            let title = format!("Quarantine {what} for {QUARANTINE_DAYS} days, owned by {owner}");
            self.action(title, CODES, |register| register.adding_all(drafts))
        };
        let each = names.iter().zip(drafts.chunks(1)).take(MOST_NAMED);
        let mut actions: Vec<Action> = each.filter_map(|(name, one)| action(name, one)).collect();
        if drafts.len() > 1 {
            let what = format!("all {} that have failed", drafts.len());
            actions.extend(action(&what, &Draft::one_for_each_entry(drafts)));
        }
        actions
    }

    fn actions_in_register(&self, range: Range, here: &[&Finding]) -> Vec<Action> {
        let Some(register) = self.register() else { return Vec::new() };
        let misspelled = register.misspelled.iter().filter(|name| name.range.shares_a_line(range));
        let mut actions: Vec<Action> = misspelled
            .map(|name| Action {
                title: format!("Change to \"{}\"", name.value),
                codes: &[Code::InvalidRecord],
                effect: ActionEffect::Edit(
                    self.facts.register_path.clone(),
                    vec![(name.range, format!("\"{}\"", name.value))],
                ),
            })
            .collect();

        // Several entries may share a line.
        let on_lines = register.entries.iter().filter(|entry| entry.range.shares_a_line(range));
        let Some(entry) = on_lines.min_by_key(|entry| !entry.range.touches(range.start)) else {
            return actions;
        };
        let has = |code| {
            here.iter().any(|one| one.code == code && entry.range.touches(one.location.range.start))
        };
        let keys = if has(Code::UnknownTest) {
            self.nearest_tests(entry)
        } else {
            self.current_keys(entry)
        };
        let mut updates =
            Vec::from_iter(keys.into_iter().map(|key| (self.new_name(entry, key), key)));
        updates.dedup_by(|a, b| a.0 == b.0);
        for (name, key) in updates.into_iter().take(MOST_SUGGESTIONS) {
            actions.extend(self.update_entry_action(entry, key, format!("Change to {name}")));
        }
        let is_too_few =
            |test: &Test| test.has_recovered_early() || self.weak_recovery(entry, test).is_some();
        let test = self.quarantine_and_test(entry).1.filter(is_too_few);
        if let Some(passes) = test.and_then(|test| self.passes_to_require(entry, &test)) {
            let title = format!("Require {passes} passes");
            let edit = |register: &Register| register.requiring(entry, passes);
            actions.extend(self.action(
                title,
                &[Code::WeakRecovery, Code::QuarantineRecovered],
                edit,
            ));
        }
        actions.extend(self.renew_and_remove_actions(entry, "this quarantine"));
        actions.extend(self.subject_of(entry).map(|test| open_evidence_action([test])));
        actions
    }

    /// The actions that renew and remove an entry, with the one that the user more likely wants
    /// first.
    fn renew_and_remove_actions(&self, entry: &Entry, what: &str) -> Vec<Action> {
        let (since, until) = self.renewal(entry);
        let is_recovered = self.standing(entry).state == crate::register::State::Recovered;
        let is_longer = entry.expires_on.as_ref().is_some_and(|end| end.value < until);
        let renew = self.action(
            format!("Renew {what} until {until}"),
            &[Code::QuarantineExpiring, Code::QuarantineExpired],
            |register| register.renewing(entry, since, until),
        );
        let renew = renew.filter(|_| is_longer || since.is_some());
        let remove = self.action(
            format!("Remove {what}"),
            &[
                Code::QuarantineRecovered,
                Code::QuarantineVerified,
                Code::DuplicateIdentity,
                Code::OutcomeMissing,
            ],
            |register| register.removing(entry),
        );
        let is_fixed = is_recovered
            || self.quarantine_and_test(entry).1.is_some_and(|test| test.evidence.fix.is_some());
        if is_fixed { [remove, renew] } else { [renew, remove] }.into_iter().flatten().collect()
    }

    /// An action that edits the register, or `None` if the register refuses the edit.
    fn action(
        &self,
        title: String,
        codes: &'static [Code],
        edit: impl FnOnce(&Register) -> Result<Edit, String>,
    ) -> Option<Action> {
        let absent = Register::from_text("");
        let register = self.register().unwrap_or(&absent);
        let edits = edit(register).ok()?.by_position(register.text()?);
        Some(Action {
            title,
            codes,
            effect: ActionEffect::Edit(self.facts.register_path.clone(), edits),
        })
    }
}

fn open_evidence_action(tests: impl IntoIterator<Item = TestId>) -> Action {
    let title = "Open the full evidence".to_owned();
    Action { title, codes: &[], effect: ActionEffect::OpenEvidence(for_a_page(tests)) }
}

fn name(test: &Test) -> String {
    quoted(test.evidence.key.test_id().trim())
}
