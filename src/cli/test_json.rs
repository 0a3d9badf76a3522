//! A test with its cause and clues, as commands print them in JSON.

use serde::Serialize;
use serde_json::{Value, json};

use crate::clues::ClueKind;
use crate::evidence::{Classification, Cost, Counts, Rate, SignatureCount, Verdict};
use crate::findings::{self, DescribedClue, LocatedCause, SelectedRuns, Snapshot, Test};
use crate::history::{CauseKind, VerifiedFix};
use crate::identity::{Decision, Level, lasting_id};
use crate::locate::Location;
use crate::model::{FilePath, Key};

/// The most tests that are listed for an order clue, and for a clue about tests that fail together.
const MOST_SUSPECTS: usize = 3;
const MOST_COMPANIONS: usize = 20;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TestJson<'a> {
    #[serde(flatten)]
    key: KeyJson<'a>,
    classification: Classification,
    verdict: Verdict,
    /// Whether the test no longer exists. Its verdict is then the last one that it had.
    gone: bool,
    counts: Counts,
    /// A sentence that explains the verdict.
    reason: Option<String>,
    cause: Option<CauseJson<'a>>,
    clues: Vec<Value>,
    rate: RateJson,
    duration: Option<DurationJson>,
    cost: CostJson,
    variants: Vec<VariantJson<'a>>,
    latest_failure: Option<LatestFailureJson<'a>>,
    signatures: Vec<SignatureCount<'a>>,
    location: Option<LocationJson>,
    identity: IdentityJson<'a>,
}

#[derive(Serialize)]
struct RateJson {
    failed: usize,
    runs: usize,
    interval: [f64; 2],
}

/// The duration of the test's passes, in seconds.
#[derive(Serialize)]
struct DurationJson {
    median: f64,
    p95: f64,
}

#[derive(Serialize)]
struct CostJson {
    /// The number of runs that failed only because of this test.
    runs: usize,
    /// The time spent on the test's failed attempts.
    seconds: f64,
}

#[derive(Serialize)]
struct VariantJson<'a> {
    name: &'a str,
    rate: RateJson,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct LatestFailureJson<'a> {
    signature: &'a str,
    seen_before: usize,
}

#[derive(Serialize)]
pub struct LocationJson {
    path: FilePath,
    line: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct IdentityJson<'a> {
    /// An id that is made from the test's oldest key, so that a rename does not change it.
    id: String,
    family: Option<String>,
    aliases: Vec<AliasJson<'a>>,
    offered: Vec<AliasJson<'a>>,
    runs_before_rewrite: usize,
}

#[derive(Serialize)]
struct AliasJson<'a> {
    #[serde(flatten)]
    key: &'a Key,
    #[serde(flatten)]
    match_reason: MatchReasonJson,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KeyJson<'a> {
    #[serde(flatten)]
    pub key: &'a Key,
    pub test_id: String,
}

#[derive(Serialize)]
pub struct MatchReasonJson {
    pub level: Level,
    pub confidence: f64,
    pub reason: &'static str,
}

impl<'a> From<&'a Key> for KeyJson<'a> {
    fn from(key: &'a Key) -> Self {
        Self { key, test_id: key.test_id() }
    }
}

impl From<&Decision> for MatchReasonJson {
    fn from(&Decision { level, confidence, reason, .. }: &Decision) -> Self {
        Self { level, confidence, reason }
    }
}

impl<'a> IdentityJson<'a> {
    fn new(snapshot: &'a Snapshot, test: &Test) -> Self {
        let identity = test.evidence.test;
        let alias = |(key, decision): (&'a Key, &Decision)| AliasJson {
            key,
            match_reason: decision.into(),
        };
        Self {
            id: lasting_id(&snapshot.facts.runs, identity),
            family: snapshot.family(test),
            aliases: snapshot.aliases(identity).map(alias).collect(),
            offered: snapshot.offers(identity).map(alias).collect(),
            runs_before_rewrite: snapshot
                .before_rewrite(identity)
                .map_or(0, |earlier| earlier.outcomes().count()),
        }
    }
}

impl From<&Location> for LocationJson {
    fn from(at: &Location) -> Self {
        Self { path: at.path.clone(), line: at.range.start.line_number() }
    }
}

impl From<Rate> for RateJson {
    fn from(rate: Rate) -> Self {
        let (low, high) = if rate.runs == 0 { (0.0, 1.0) } else { rate.interval() };
        let rounded = |share: f64| (share * 10_000.0).round() / 10_000.0;
        Self { failed: rate.failed, runs: rate.runs, interval: [low, high].map(rounded) }
    }
}

impl<'a> TestJson<'a> {
    pub fn new(snapshot: &'a Snapshot, runs: &SelectedRuns, test: &Test<'a>) -> Self {
        let (evidence, Cost { red_runs, time }) = (&test.evidence, runs.cost(test));
        Self {
            key: evidence.key.into(),
            classification: evidence.counts.classification(),
            verdict: evidence.verdict(),
            gone: test.is_gone,
            counts: evidence.counts,
            reason: findings::reason(&evidence.reason).map(|line| line.to_plain()),
            cause: evidence.cause.map(|cause| {
                CauseJson::new(&snapshot.locate_cause(cause, test.location()), evidence.fix)
            }),
            clues: runs.clues(test).iter().map(|clue| clue_json(snapshot, clue)).collect(),
            rate: evidence.rate().into(),
            duration: time.passes.map(|(median, p95)| DurationJson {
                median: in_seconds(median),
                p95: in_seconds(p95),
            }),
            cost: CostJson { runs: red_runs, seconds: in_seconds(time.on_failures) },
            variants: evidence
                .variants()
                .into_iter()
                .map(|(name, rate)| VariantJson { name, rate: rate.into() })
                .collect(),
            latest_failure: evidence.latest_failure().map(|latest| LatestFailureJson {
                signature: &latest.signature.id,
                seen_before: latest.seen_before,
            }),
            signatures: evidence.signatures(),
            location: test.location().map(LocationJson::from),
            identity: IdentityJson::new(snapshot, test),
        }
    }
}

fn in_seconds(millis: impl Into<u64>) -> f64 {
    millis.into() as f64 / 1000.0
}

fn clue_json(
    snapshot: &Snapshot,
    DescribedClue { clue, sentence, changing_commits }: &DescribedClue,
) -> Value {
    let ids = |most: usize| {
        let tests = clue.kind.tests().into_iter().take(most);
        Vec::from_iter(tests.map(|test| snapshot.facts.runs.key(test).test_id()))
    };
    let mut json = match &clue.kind {
        ClueKind::Order { .. } => json!({"tests": ids(MOST_SUSPECTS)}),
        ClueKind::Onset(onset) => {
            json!({"commits": onset.commits, "changedFile": changing_commits})
        }
        ClueKind::TimeLimit(found) => json!({"seconds": in_seconds(found.limit)}),
        ClueKind::Together(_) => json!({"tests": ids(MOST_COMPANIONS)}),
        ClueKind::Variant(name) => json!({"variant": name}),
        ClueKind::Host(name) => json!({"host": name}),
        ClueKind::TimeOfDay { hours, .. } => json!({"hours": hours}),
    };
    (json["kind"], json["message"]) = (clue.kind.name().into(), sentence.to_plain().into());
    json
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CauseJson<'a> {
    kind: CauseKind,
    message: String,
    culprits: Vec<CulpritJson<'a>>,
    reproduce: Option<&'a str>,
    found: String,
    possibly_out_of_date: bool,
    /// When `verify` showed that it is fixed, unless the failure has come back.
    fixed: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CulpritJson<'a> {
    #[serde(flatten)]
    key: KeyJson<'a>,
    is_file: bool,
    location: Option<LocationJson>,
}

impl<'a> CauseJson<'a> {
    pub fn new(located: &LocatedCause<'a>, fix: Option<VerifiedFix>) -> Self {
        let cause = located.cause;
        let culprits =
            cause.culprits.iter().zip(&located.places).map(|(culprit, place)| CulpritJson {
                key: (&culprit.key).into(),
                is_file: culprit.is_file,
                location: place.as_ref().map(LocationJson::from),
            });
        Self {
            kind: cause.kind,
            message: located.sentence().to_plain(),
            culprits: culprits.collect(),
            reproduce: Some(&*cause.reproduce).filter(|line| !line.is_empty()),
            found: cause.found.to_string(),
            possibly_out_of_date: located.may_be_outdated,
            fixed: fix.map(|fix| fix.at.to_string()),
        }
    }
}
