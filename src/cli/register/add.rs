//! `register add`.

use clap::Args;
use serde_json::json;

use super::{ExpiryOptions, RegisterOptions, change};
use crate::cli::Error;
use crate::cli::choose::{MatchMode, choose};
use crate::cli::loaded::LoadedWorkspace;
use crate::cli::output::{Output, print_status};
use crate::evidence::{Evidence, Verdict};
use crate::findings::{DraftOptions, NoDraft, ReportStatus, Test};
use crate::history::Place;
use crate::model::safe::{self, quoted};
use crate::model::words::count;
use crate::register::{Draft, Owners};
use crate::workspace::{ScanOptions, read_owners};

const ANY_FAILURE: &str = "Any failure of the test is now excused, even a new bug. To excuse only the \
    failures that it is known for, remove the entry and add it with --known-failures.";

#[derive(Args)]
pub struct AddOptions {
    /// The tests to quarantine. Name each by its id, its whole name, the FILE:LINE of its
    /// definition, or its runner's id for it
    #[arg(required = true, value_name = "TEST")]
    tests: Vec<String>,
    /// The test's suite, if several suites have a test of that name
    #[arg(long)]
    suite: Option<String>,
    /// Who is responsible for fixing the test [default: its owner in CODEOWNERS, or else git's
    /// user.name]
    #[arg(long, value_parser = not_blank)]
    owner: Option<String>,
    /// Why the test is quarantined, or a link to the ticket
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Take the evidence from this report in which the test failed, such as one downloaded from CI
    #[arg(long, value_name = "REPORT")]
    from: Option<String>,
    /// Your own reference to a failure, such as a CI run's id [default: the id of the report with
    /// its latest known failure]
    #[arg(long, value_name = "ID", value_parser = not_blank)]
    evidence_id: Option<String>,
    #[command(flatten)]
    expiry: ExpiryOptions,
    /// How many passes in a row end the quarantine [default: enough to show a fix, from 20 to 300]
    #[arg(long, value_name = "N", alias = "required-passes")]
    passes: Option<usize>,
    /// Excuse failures only on this variant, such as "linux". May be repeated
    #[arg(long = "variant", value_name = "VARIANT")]
    variants: Vec<String>,
    /// Excuse only the failure with this signature id, which `flakesight show` prints. May be
    /// repeated
    #[arg(long = "signature", value_name = "ID")]
    signatures: Vec<String>,
    /// Write one entry that covers the test with any parameters, including those added later
    #[arg(long)]
    family: bool,
    /// Excuse only the kinds of failure that the test is known for, so that a new bug still fails
    /// CI. By default an entry excuses any failure
    #[arg(long, conflicts_with = "signatures")]
    known_failures: bool,
    #[command(flatten)]
    common: RegisterOptions,
}

pub fn run(options: &AddOptions) -> Result<Output, Error> {
    let (mut loaded, from) = load(options)?;
    let owners = read_owners(&loaded.root);
    let draft_options = DraftOptions {
        owner: options.owner.clone(),
        evidence_id: options.evidence_id.clone(),
        cited: from.as_deref(),
        passes: options.passes,
        lists_signatures: options.known_failures,
        covers_family: options.family,
        ..DraftOptions::default()
    };
    let mut drafts: Vec<Draft> = Vec::new();
    for wanted in &options.tests {
        drafts.extend(drafts_for(wanted, options, &loaded, &draft_options, &owners)?);
    }
    let mut drafts = Draft::one_for_each_entry(drafts);
    for draft in &mut drafts {
        draft.reason.clone_from(&options.reason);
        draft.variants.clone_from(&options.variants);
        draft.signatures.extend_from_slice(&options.signatures);
        draft.expires_on = options.expiry.day(&loaded)?.unwrap_or(draft.expires_on);
    }
    change(&loaded, |register| register.adding_all(&drafts))?;
    loaded.scanner.note_register();

    let path = loaded.shown_path(&loaded.snapshot.facts.register_path);
    let line = |draft: &Draft| {
        format!(
            "Quarantined {}{} in {path} until {}, owned by {}. It recovers after {} in a row.",
            safe::line(draft.test_id.trim()),
            if draft.is_family { ", with any parameters," } else { "" },
            draft.expires_on,
            safe::line(&draft.owner),
            count(draft.recovery.required_passes, "pass")
        )
    };
    let mut lines: Vec<String> = drafts.iter().map(line).collect();
    let has_text = |draft: &Draft| {
        let runs = &loaded.snapshot.facts.runs;
        let pair = (&*draft.suite, &*draft.test_id);
        let members = draft.is_family.then(|| runs.in_family(pair)).into_iter().flatten();
        let mut tests = runs.with_pair(pair).chain(members).map(|key| runs.test_with(key));
        tests.any(|test| Evidence::of(test, runs).known_failures().signatures().next().is_some())
    };
    if drafts.iter().any(|draft| draft.signatures.is_empty() && has_text(draft)) {
        lines.push(ANY_FAILURE.to_owned());
    }
    Ok(options.common.output(&loaded, &lines, json!(drafts)))
}

fn drafts_for(
    wanted: &str,
    options: &AddOptions,
    loaded: &LoadedWorkspace,
    draft_options: &DraftOptions,
    owners: &Owners,
) -> Result<Vec<Draft>, Error> {
    let chosen = choose(loaded, wanted, options.suite.as_deref(), MatchMode::WholeName);
    match (chosen, &options.suite, &options.evidence_id) {
        (Ok(tests), ..) => drafts(options, loaded, (wanted, &tests), draft_options, owners),
        (Err(_), Some(suite), Some(evidence_id)) if !is_known(loaded, suite, wanted) => {
            print_status("note", "no report has this test, so its suite and id are taken as given");
            let owner =
                draft_options.owner(owners, None).map_err(|why| options.refusal(why, wanted))?;
            Ok(vec![loaded.snapshot.bare_draft(
                (suite, wanted),
                owner,
                evidence_id.clone(),
                draft_options,
            )])
        }
        (Err(error), ..) => Err(error),
    }
}

pub fn not_blank(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("it must not be blank") } else { Ok(text.to_owned()) }
}

/// Loads the workspace together with the reports of `--from`, and returns their places too. If one
/// of them is a copy of a known report, the place is that of the original.
fn load(options: &AddOptions) -> Result<(LoadedWorkspace, Option<Vec<Place>>), Error> {
    let RegisterOptions { workspace, as_of, .. } = &options.common;
    let Some(from) = &options.from else { return Ok((options.common.load()?, None)) };
    let root = workspace.root()?;
    let files = workspace.reports_at(&root, from).map_err(Error)?;
    let names: Vec<_> = files.iter().map(|file| root.name_of(&file.path)).collect();
    let loaded =
        workspace.scan(*as_of, ScanOptions { reports: files, ..ScanOptions::default() })?;
    loaded.warn_of_store_problem();
    let (snapshot, mut places) = (&loaded.snapshot, Vec::new());
    for report in snapshot.facts.reports.iter().filter(|one| names.contains(&one.place.file)) {
        if let (ReportStatus::Refused, Some(why)) = snapshot.status_of(report) {
            return Err(Error::of_all(&[format!("{}: {why}", report.place)]));
        }
        places
            .push(snapshot.facts.runs.original_of(&report.place).unwrap_or(&report.place).clone());
    }
    Ok((loaded, Some(places)))
}

fn is_known(loaded: &LoadedWorkspace, suite: &str, wanted: &str) -> bool {
    let runs = &loaded.snapshot.facts.runs;
    let mut keys = runs.tests().map(|test| runs.key(test));
    keys.any(|key| *key.suite == *suite && (*key.name == *wanted || key.test_id() == wanted))
}

/// Drafts the entries for one argument. If it names several tests with one definition, only those
/// that have failed and have no entry yet get a draft.
fn drafts(
    options: &AddOptions,
    loaded: &LoadedWorkspace,
    (wanted, tests): (&str, &[Test]),
    draft_options: &DraftOptions,
    owners: &Owners,
) -> Result<Vec<Draft>, Error> {
    let has_failed = |test: &Test| test.evidence_id(draft_options.cited).is_some();
    let is_current = |test: &&Test| loaded.snapshot.successors(test.evidence.test).is_empty();
    let tests: Vec<&Test> = tests.iter().filter(is_current).collect();
    // If every failed test has an entry already, they are drafted anyway, so that the register
    // refuses them with its own message.
    let has_room = tests.iter().any(|test| test.quarantine.is_none() && has_failed(test));
    let is_due = |test: &&&Test| {
        (test.quarantine.is_none() || !has_room || options.family)
            && (tests.len() == 1 || has_failed(test))
    };
    let mut drafts = Vec::new();
    for test in tests.iter().filter(is_due) {
        let id = quoted(&test.evidence.key.test_id());
        let draft = loaded.snapshot.draft(test, draft_options, owners);
        let draft = draft.map_err(|why| options.refusal(why, &test.evidence.key.test_id()))?;
        let known = test.evidence.signatures();
        for unseen in
            options.signatures.iter().filter(|&id| known.iter().all(|one| one.signature.id != *id))
        {
            print_status(
                "warning",
                &format!(
                    "no failure of {id} has the signature {}; `flakesight show` prints it",
                    quoted(unseen)
                ),
            );
        }
        if options.known_failures && draft.signatures.is_empty() {
            return Err(Error(format!(
                "the known failures of {id} have no text; leave out --known-failures"
            )));
        }
        if test.evidence.verdict() == Verdict::Broken && test.quarantine.is_none() {
            print_status("warning", &format!("{id} is broken, not flaky, and an entry hides that"));
        }
        drafts.push(draft);
    }
    if drafts.is_empty() { Err(options.refusal(NoDraft::NoFailure, wanted)) } else { Ok(drafts) }
}

impl AddOptions {
    fn refusal(&self, why: NoDraft, test_id: &str) -> Error {
        let (id, place) = (quoted(test_id), self.from.as_deref().map(safe::line));
        Error(match why {
            NoDraft::HasParameters => format!("{id} now has parameters; name a set of them"),
            NoDraft::NoFailure => format!(
                "{id} has not failed in {}; name a report in which it did with --from, or give --evidence-id",
                place.as_deref().unwrap_or("any stored run")
            ),
            NoDraft::NoOwner => {
                "neither CODEOWNERS nor git's user.name gives an owner; give --owner".to_owned()
            }
            NoDraft::Ambiguous => format!(
                "several tests have the suite and id of {id}, so an entry would excuse none of them; rename one"
            ),
        })
    }
}
