//! A test, as `tests` and `show` print it in JSON.

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::evidence::{Classification, Counts, Rate, SignatureCount, Verdict};
use crate::findings::Test;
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
    rate: Rate,
    signatures: Vec<SignatureCount<'a>>,
    location: Option<LocationJson>,
    identity: IdentityJson<'a>,
}

#[derive(Serialize)]
struct LocationJson {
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
            rate: evidence.rate(),
            signatures: evidence.signatures(),
            location: test
                .location()
                .map(|at| LocationJson { path: at.path.clone(), line: at.range.start.line + 1 }),
            identity: IdentityJson { id: hex(&hash[..8]), family: None, aliases: [] },
        }
    }
}
