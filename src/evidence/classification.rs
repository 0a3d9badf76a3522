//! The six classifications, which describe observations and nothing more.

use serde::{Serialize, Serializer};

use crate::model::Status;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub pass: usize,
    pub fail: usize,
    pub error: usize,
    pub skip: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Classification {
    ObservedInconsistent,
    NeedsReview,
    PersistentFailure,
    PersistentSkip,
    StablePass,
    InsufficientEvidence,
}

impl Counts {
    pub fn failures(self) -> usize {
        self.fail + self.error
    }

    pub fn total(self) -> usize {
        self.pass + self.failures() + self.skip
    }

    pub fn classification(self) -> Classification {
        match (self.pass, self.failures(), self.skip) {
            _ if self.total() < 2 => Classification::InsufficientEvidence,
            (1.., 1.., _) => Classification::ObservedInconsistent,
            (0, _, 0) => Classification::PersistentFailure,
            (_, 0, 0) => Classification::StablePass,
            (0, 0, _) => Classification::PersistentSkip,
            _ => Classification::NeedsReview,
        }
    }
}

impl FromIterator<Status> for Counts {
    fn from_iter<I: IntoIterator<Item = Status>>(statuses: I) -> Self {
        let mut counts = Self::default();
        for status in statuses {
            *match status {
                Status::Pass => &mut counts.pass,
                Status::Fail => &mut counts.fail,
                Status::Error => &mut counts.error,
                Status::Skip => &mut counts.skip,
            } += 1;
        }
        counts
    }
}

impl Classification {
    pub const ALL: [Self; 6] = [
        Self::ObservedInconsistent,
        Self::NeedsReview,
        Self::PersistentFailure,
        Self::PersistentSkip,
        Self::StablePass,
        Self::InsufficientEvidence,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::ObservedInconsistent => "observed_inconsistent",
            Self::NeedsReview => "needs_review",
            Self::PersistentFailure => "persistent_failure",
            Self::PersistentSkip => "persistent_skip",
            Self::StablePass => "stable_pass",
            Self::InsufficientEvidence => "insufficient_evidence",
        }
    }
}

impl Serialize for Classification {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Status::*;

    #[test]
    fn the_first_row_that_fits_decides() {
        let rows: &[(&[Status], &str)] = &[
            (&[Fail], "insufficient_evidence"),
            (&[Pass, Error], "observed_inconsistent"),
            (&[Skip, Fail, Pass], "observed_inconsistent"),
            (&[Fail, Error], "persistent_failure"),
            (&[Pass, Pass], "stable_pass"),
            (&[Skip, Skip], "persistent_skip"),
            (&[Skip, Pass], "needs_review"),
            (&[Skip, Error], "needs_review"),
        ];
        for (statuses, expected) in rows {
            let counts: Counts = statuses.iter().copied().collect();
            assert_eq!(counts.classification().as_str(), *expected, "{statuses:?}");
        }
    }
}
