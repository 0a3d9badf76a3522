//! Groups a test's failures by signature.

use std::cmp::Reverse;

use foldhash::HashMap;
use serde::Serialize;

use super::Counts;
use crate::model::words::count;
use crate::report::Signature;

#[derive(Serialize)]
pub struct SignatureCount<'a> {
    #[serde(flatten)]
    pub signature: &'a Signature,
    pub count: usize,
}

/// The commonest first, and of equally common ones the first seen.
pub fn count_signatures<'a>(
    signatures: impl Iterator<Item = &'a Signature>,
) -> Vec<SignatureCount<'a>> {
    let mut counts: Vec<SignatureCount> = Vec::new();
    let mut places: HashMap<&str, usize> = HashMap::default();
    for signature in signatures {
        let place = *places.entry(&signature.id).or_insert_with(|| {
            counts.push(SignatureCount { signature, count: 0 });
            counts.len() - 1
        });
        counts[place].count += 1;
    }
    counts.sort_by_key(|signature| Reverse(signature.count));
    counts
}

/// A line for each kind of failure that a list of the first `shown` signatures leaves out.
pub fn unlisted_failures(
    signatures: &[SignatureCount],
    shown: usize,
    counts: Counts,
) -> Vec<String> {
    let mut lines = Vec::new();
    if signatures.len() > shown {
        lines.push(format!("{} of failure", count(signatures.len() - shown, "more kind")));
    }
    let without_text =
        counts.failures() - signatures.iter().map(|counted| counted.count).sum::<usize>();
    if without_text > 0 {
        lines.push(format!("{without_text}× a failure of which the runner kept no text"));
    }
    lines
}
