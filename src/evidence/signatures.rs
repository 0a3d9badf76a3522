//! Groups a test's failures by signature.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;

use crate::report::{Failure, Signature};

#[derive(Serialize)]
pub struct SignatureCount<'a> {
    #[serde(flatten)]
    pub signature: &'a Signature,
    pub count: usize,
}

/// The commonest first, and of equally common ones the first seen.
pub fn count_signatures<'a>(
    failures: impl Iterator<Item = &'a Failure>,
) -> Vec<SignatureCount<'a>> {
    let mut counts: Vec<SignatureCount> = Vec::new();
    let mut places: HashMap<&str, usize> = HashMap::new();
    for Failure { signature, .. } in failures {
        let place = *places.entry(&signature.id).or_insert_with(|| {
            counts.push(SignatureCount { signature, count: 0 });
            counts.len() - 1
        });
        counts[place].count += 1;
    }
    counts.sort_by_key(|signature| Reverse(signature.count));
    counts
}
