//! The compact form in which a report is kept.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use crate::model::{Key, Position};
use crate::report::{Attempts, Failure, Report, ReportTime, SuiteError};

/// A small number for a key. It says nothing about order, and means nothing to another process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct KeyId(u32);

impl KeyId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A hash of a report's bytes, after unpacking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ContentHash(pub u128);

pub struct StoredReport {
    pub hash: ContentHash,
    pub started: Option<ReportTime>,
    pub(super) layout: Arc<Layout>,
    /// In the order of their slots.
    pub(super) exceptions: Box<[Exception]>,
    pub suite_errors: Box<[SuiteError]>,
}

/// The executions of a report, in order, without their outcomes.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Layout(pub Box<[Slot]>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    pub key: KeyId,
    setting: u32,
}

/// What a report says about an execution beyond its key. Slots share those that are equal.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Setting {
    pub variant: Option<Arc<str>>,
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
    pub has_namesake: bool,
}

/// An execution that was not a plain pass.
pub(super) struct Exception {
    pub slot: u32,
    pub at: Position,
    pub attempts: Attempts,
}

/// Holds one copy of all that reports repeat.
#[derive(Clone, Default)]
pub struct Interner {
    keys: Numbered<Key>,
    settings: Numbered<Setting>,
    layouts: HashSet<Arc<Layout>>,
    failures: HashSet<Arc<Failure>>,
}

impl Interner {
    pub fn store(&mut self, report: Report, hash: ContentHash) -> Arc<StoredReport> {
        let mut slots: Vec<Slot> = Vec::with_capacity(report.executions.len());
        let mut exceptions = Vec::new();
        for (slot, mut execution) in (0..).zip(report.executions) {
            let setting = Setting {
                variant: execution.variant,
                file: execution.file,
                line: execution.line,
                has_namesake: execution.has_namesake,
            };
            let previous = slots.last();
            slots.push(Slot {
                key: KeyId(self.keys.number(execution.key, previous.map_or(0, |p| p.key.0 + 1))),
                setting: self.settings.number(
                    setting,
                    previous.map_or(0, |p| p.setting + u32::from(execution.line.is_some())),
                ),
            });
            if !execution.attempts.is_plain_pass() {
                for failure in execution.attempts.failures_mut() {
                    *failure = share(&mut self.failures, failure.clone());
                }
                exceptions.push(Exception { slot, at: execution.at, attempts: execution.attempts });
            }
        }
        Arc::new(StoredReport {
            hash,
            started: report.started,
            layout: share(&mut self.layouts, Arc::new(Layout(slots.into()))),
            exceptions: exceptions.into(),
            suite_errors: report.suite_errors.into(),
        })
    }

    /// Lets go of the layouts and failures that none of `reports` has.
    pub(super) fn keep_only<'a>(&mut self, reports: impl Iterator<Item = &'a StoredReport>) {
        let (mut layouts, mut failures) = (HashSet::new(), HashSet::new());
        for report in reports {
            layouts.insert(Arc::as_ptr(&report.layout));
            let attempts = report.exceptions.iter().map(|exception| &exception.attempts);
            failures.extend(attempts.flat_map(Attempts::failures).map(Arc::as_ptr));
        }
        self.layouts.retain(|layout| layouts.contains(&Arc::as_ptr(layout)));
        self.failures.retain(|failure| failures.contains(&Arc::as_ptr(failure)));
    }

    /// The source files that reports name, with repeats.
    pub fn named_files(&self) -> impl Iterator<Item = &str> {
        self.settings.values.iter().filter_map(|setting| setting.file.as_deref())
    }

    pub(super) fn key_count(&self) -> usize {
        self.keys.values.len()
    }

    pub(super) fn key_ids(&self) -> impl Iterator<Item = KeyId> + use<> {
        (0..self.key_count() as u32).map(KeyId)
    }

    pub(super) fn key(&self, id: KeyId) -> &Key {
        &self.keys.values[id.index()]
    }

    pub(super) fn setting(&self, slot: Slot) -> &Setting {
        &self.settings.values[slot.setting as usize]
    }
}

fn share<T: Eq + Hash>(known: &mut HashSet<Arc<T>>, value: Arc<T>) -> Arc<T> {
    known.get(&value).cloned().unwrap_or_else(|| {
        known.insert(value.clone());
        value
    })
}

/// Numbers distinct values in the order in which they come.
#[derive(Clone)]
struct Numbered<T> {
    values: Vec<Arc<T>>,
    numbers: HashMap<Arc<T>, u32>,
}

impl<T: Eq + Hash> Numbered<T> {
    /// Runners mostly keep their order, so a right `guess` spares hashing the value.
    fn number(&mut self, value: T, guess: u32) -> u32 {
        if self.values.get(guess as usize).is_some_and(|guessed| **guessed == value) {
            return guess;
        }
        if let Some(&number) = self.numbers.get(&value) {
            return number;
        }
        let (value, number) = (Arc::new(value), self.values.len() as u32);
        self.values.push(value.clone());
        self.numbers.insert(value, number);
        number
    }
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self { values: Vec::new(), numbers: HashMap::new() }
    }
}
