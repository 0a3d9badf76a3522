//! The two forms of the register, and the rules that its text alone decides.

use foldhash::HashMap;

use super::fields::{Checker, Record};
use super::json::{self, Node, Value};
use super::{Entry, Field, Register};
use crate::model::{Code, Range};

/// What differs between the snapshot and the live register.
pub struct Form {
    required: &'static [&'static str],
    optional: &'static [&'static str],
    optional_in_entry: &'static [&'static str],
    bytes: usize,
    entries: usize,
    shortest_suite: usize,
    longest_id: usize,
    pub passes: usize,
}

pub const SNAPSHOT: Form = Form {
    required: &["schemaVersion", "asOf", "complete", "quarantines", "outcomes"],
    optional: &["metadata"],
    optional_in_entry: &[],
    bytes: 65_536,
    entries: 100,
    shortest_suite: 1,
    longest_id: 128,
    passes: 100,
};

pub const LIVE: Form = Form {
    required: &["schemaVersion", "quarantines"],
    optional: &["metadata", "$schema"],
    optional_in_entry: &["family", "reason", "since", "variants", "signatures"],
    bytes: super::MAX_BYTES,
    entries: 10_000,
    shortest_suite: 0,
    longest_id: 4096,
    passes: 1000,
};

const MOST_OUTCOMES: usize = 200;

/// A snapshot's record of one test.
struct RecordedOutcome {
    suite: Field<String>,
    test_id: Field<String>,
    status: Option<Field<&'static str>>,
    passes: Option<usize>,
}

pub fn read(whole: &str) -> Register {
    let text = whole.strip_prefix('\u{feff}').unwrap_or(whole);
    let (root, errors) = json::parse(text);
    let mut check = Checker::new(text);
    for error in errors {
        check.mark(error.code, check.range(&error.span), error.message);
    }

    let is_snapshot = is_snapshot(&root);
    let form = if is_snapshot { &SNAPSHOT } else { &LIVE };
    if whole.len() > form.bytes {
        let message = format!(
            "the file has {} bytes, and the limit for this form is {}",
            whole.len(),
            form.bytes
        );
        check.mark(Code::LimitExceeded, Range::default(), message);
    }

    let mut register = Register { is_snapshot, text: Some(whole.into()), ..Register::default() };
    if let Some(top) = check.record(&root, "the register", form.required, form.optional) {
        check.choice(top.get("schemaVersion"), ["1", "2"]);
        let items = check.list(top.get("quarantines"), form.entries);
        register.entries = (items.into_iter().flatten().enumerate())
            .filter_map(|(index, item)| entry(&mut check, index, item, form))
            .collect();
        let pairs = register.entries.iter().map(|entry| (&entry.suite, &entry.test_id));
        for index in mark_duplicates(&mut check, pairs, "an entry") {
            register.entries[index].is_sound = false;
        }
        if is_snapshot {
            let all_entries_known =
                items.is_some_and(|items| items.len() == register.entries.len());
            snapshot(&mut check, top, &mut register, all_entries_known && !root.is_damaged);
        } else {
            check.text(top.get("$schema"), 0..=form.longest_id);
        }
    }
    (register.problems, register.misspelled) = (check.problems, check.misspelled);
    register
}

/// While the version is missing or wrong, the other fields tell which form is meant.
fn is_snapshot(root: &Node) -> bool {
    let get = |name| root.get(name).map(|node| &node.value);
    match get("schemaVersion") {
        Some(Value::Text(version)) if version == "1" || version == "2" => version == "1",
        _ => get("asOf").or(get("outcomes")).is_some(),
    }
}

fn entry(check: &mut Checker, index: usize, node: &Node, form: &Form) -> Option<Entry> {
    const REQUIRED: &[&str] = &["suite", "testId", "owner", "evidenceId", "expiresOn", "recovery"];
    let problems = check.problems.len();
    let record = check.record(node, "an entry", REQUIRED, form.optional_in_entry)?;
    let optional = |name| record.get(name).filter(|_| form.optional_in_entry.contains(&name));

    let suite = check.text(record.get("suite"), form.shortest_suite..=form.longest_id);
    let [test_id, owner, evidence_id] = ["testId", "owner", "evidenceId"]
        .map(|name| check.text(record.get(name), 1..=form.longest_id));
    let expires_on = check.date(record.get("expiresOn"));
    let recovery = record.get("recovery").and_then(|recovery| {
        check.record(&recovery.node, "recovery", &["requiredPasses"], &[])?.get("requiredPasses")
    });
    let required_passes = check.number(recovery, 1..=form.passes);
    let reason = check.text(optional("reason"), 0..=usize::MAX);
    let is_family = check.switch(optional("family")).is_some_and(|family| family.value);
    let since = check.date(optional("since"));
    let [variants, signatures] =
        ["variants", "signatures"].map(|name| check.names(optional(name), form.longest_id));

    Some(Entry {
        index,
        range: check.range(&node.span),
        suite: suite?,
        test_id: test_id?,
        is_family,
        owner: owner.map(|owner| owner.value),
        evidence_id: evidence_id.map(|id| id.value),
        expires_on,
        required_passes,
        reason: reason.map(|reason| reason.value),
        since: since.map(|since| since.value),
        variants,
        signatures,
        recorded_passes: None,
        is_sound: check.problems.len() == problems && !node.is_damaged,
    })
}

/// Reads the fields that only a snapshot has. Entries and outcomes are checked against each other
/// only if `is_whole` says that all entries could be read. Otherwise a typo in one would also be
/// reported as a gap in the other.
fn snapshot(check: &mut Checker, top: Record, register: &mut Register, is_whole: bool) {
    register.as_of = check.date(top.get("asOf")).map(|date| date.value);
    let flags = ["registry", "outcomes"];
    let complete =
        top.get("complete").and_then(|member| check.record(&member.node, "complete", &flags, &[]));
    for name in flags {
        if let Some(flag) =
            check.switch(complete.and_then(|record| record.get(name))).filter(|flag| !flag.value)
        {
            let message = format!(
                "the export says that its {name} part is incomplete, so it can decide nothing; export it again"
            );
            check.mark(Code::ExportIncomplete, flag.range, message);
        }
    }

    let items = check.list(top.get("outcomes"), MOST_OUTCOMES);
    let outcomes: Vec<RecordedOutcome> =
        items.into_iter().flatten().filter_map(|item| outcome(check, item)).collect();
    mark_duplicates(
        check,
        outcomes.iter().map(|outcome| (&outcome.suite, &outcome.test_id)),
        "an outcome",
    );
    let all_outcomes_known = is_whole && items.is_some_and(|items| items.len() == outcomes.len());

    let is_of = |outcome: &RecordedOutcome, entry: &Entry| {
        entry.pair() == (&*outcome.suite.value, &*outcome.test_id.value)
    };
    for entry in &mut register.entries {
        let outcome = outcomes.iter().find(|outcome| is_of(outcome, entry));
        entry.recorded_passes = outcome.and_then(|outcome| outcome.passes);
        entry.is_sound &= entry.recorded_passes.is_some() && register.as_of.is_some();
        if outcome.is_none() && all_outcomes_known {
            let message = "\"outcomes\" has nothing for this suite and test; add its outcome, or remove the entry";
            check.mark(Code::OutcomeMissing, entry.test_id.range, message.to_owned());
        }
    }
    for outcome in outcomes.iter().filter(|_| is_whole) {
        let Some(status) = outcome.status.as_ref().filter(|status| status.value == "fail") else {
            continue;
        };
        let message = match register.entries.iter().find(|entry| is_of(outcome, entry)) {
            None => "this test fails, and no entry has its suite and id; fix it or quarantine it",
            Some(entry) if register.as_of.is_some_and(|day| entry.has_expired_by(day)) => {
                "this test fails, and its entry has expired; fix the test or renew the entry"
            }
            Some(_) => continue,
        };
        check.mark(Code::UnquarantinedFailure, status.range, message.to_owned());
    }
}

fn outcome(check: &mut Checker, node: &Node) -> Option<RecordedOutcome> {
    let record = check.record(
        node,
        "an outcome",
        &["suite", "testId", "status", "consecutivePasses"],
        &[],
    )?;
    let [suite, test_id] =
        ["suite", "testId"].map(|name| check.text(record.get(name), 1..=SNAPSHOT.longest_id));
    let status = check.choice(record.get("status"), ["pass", "fail"]);
    let allowed = match status.as_ref().map(|status| status.value) {
        Some("pass") => 1..=SNAPSHOT.passes,
        Some(_) => 0..=0,
        None => 0..=SNAPSHOT.passes,
    };
    let passes =
        check.number(record.get("consecutivePasses"), allowed).filter(|_| status.is_some());
    Some(RecordedOutcome {
        suite: suite?,
        test_id: test_id?,
        status,
        passes: passes.map(|passes| passes.value),
    })
}

/// Marks each repeat of a suite and test id, and returns the indexes of all records involved,
/// including the first.
fn mark_duplicates<'a>(
    check: &mut Checker,
    pairs: impl Iterator<Item = (&'a Field<String>, &'a Field<String>)>,
    what: &str,
) -> Vec<usize> {
    let (mut seen, mut repeated) = (HashMap::default(), Vec::new());
    for (index, (suite, test_id)) in pairs.enumerate() {
        let (first, line) = *seen
            .entry((&suite.value, &test_id.value))
            .or_insert((index, test_id.range.start.line));
        if first != index {
            let message =
                format!("this suite and test already have {what}, on line {}; keep one", line + 1);
            check.mark(Code::DuplicateIdentity, test_id.range, message);
            repeated.extend([first, index]);
        }
    }
    repeated
}
