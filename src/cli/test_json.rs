//! A test, as `tests` and `show` print it in JSON.

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::evidence::{Classification, Counts, Rate, SignatureCount, Verdict};
use crate::findings::{self, Test};
use crate::locate::Location;
use crate::model::words::hex;
use crate::model::{FilePath, Key};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TestJson<'a> {
    #[serde(flatten)]
    key: &'a Key,
    test_id: String,
    classification: Classification,
    verdict: Verdict,
    counts: Counts,
    /// The sentence that gives the verdict's grounds.
    reason: Option<String>,
    rate: RateJson,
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

/// No test is followed through a rename or rolled up, so it has no family and no aliases.
#[derive(Serialize)]
struct IdentityJson<'a> {
    id: String,
    family: Option<&'a str>,
    aliases: [&'a Key; 0],
}

impl From<&Location> for LocationJson {
    fn from(at: &Location) -> Self {
        Self { path: at.path.clone(), line: at.range.start.line + 1 }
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
    pub fn new(test: &Test<'a>) -> Self {
        let evidence = &test.evidence;
        let key = evidence.key;
        let parts =
            [&*key.suite, &*key.classname, &*key.name, evidence.package.unwrap_or_default()];
        let hash = Sha256::digest(parts.join("\0"));
        Self {
            key,
            test_id: key.test_id(),
            classification: evidence.counts.classification(),
            verdict: evidence.verdict(),
            counts: evidence.counts,
            reason: findings::reason(&evidence.reason).map(|line| line.to_plain()),
            rate: evidence.rate().into(),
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
            identity: IdentityJson { id: hex(&hash[..8]), family: None, aliases: [] },
        }
    }
}
