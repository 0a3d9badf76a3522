//! Decides which failures an entry covers. The gate and the editor share this code.

use super::{Entry, State};
use crate::history::TestRun;
use crate::report::{Attempts, Signature};

/// Why a failure is not excused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
pub enum NotExcused {
    #[error("it is not quarantined")]
    NoEntry,
    #[error("its entry has expired")]
    Expired,
    #[error("it had recovered, so its entry has ended")]
    Recovered,
    #[error("the register is not valid")]
    InvalidRegister,
    #[error("the entry fits several tests")]
    Ambiguous,
    #[error("the test has another id now")]
    Renamed,
    #[error("its entry is for some variants only, and the variant is unknown")]
    UnknownVariant,
    #[error("it fails on a variant that the entry does not list")]
    OtherVariant,
    #[error("it fails in a way that the entry does not list")]
    OtherFailure,
    #[error("it is not quarantined, and a subtest that is not excused fails it")]
    Subtest,
    #[error("it is not quarantined, and has output of its own beside its subtests' failures")]
    OwnOutput,
}

impl State {
    pub fn excuses(self) -> Result<(), NotExcused> {
        match self {
            Self::Active => Ok(()),
            Self::Recovered => Err(NotExcused::Recovered),
            Self::Expired => Err(NotExcused::Expired),
            Self::Invalid => Err(NotExcused::InvalidRegister),
        }
    }
}

impl Entry {
    /// Whether its restrictions allow for these attempts at its test. Each failure must be listed,
    /// so that a new one cannot hide behind a retry that fails in the known way.
    pub fn covers<F: AsRef<Signature>>(
        &self,
        variant: Option<&str>,
        attempts: &Attempts<F>,
    ) -> Result<(), NotExcused> {
        if let Some(listed) = &self.variants {
            let variant = variant.ok_or(NotExcused::UnknownVariant)?;
            // Of `linux / chromium`, an entry may list either part.
            let mut names = variant.split(TestRun::VARIANT_JOINT).chain([variant]);
            if !names.any(|name| listed.iter().any(|one| one == name)) {
                return Err(NotExcused::OtherVariant);
            }
        }
        let is_listed = |listed: &Vec<String>| {
            attempts.last_failure().is_some()
                && attempts.failures().all(|failure| listed.contains(&F::as_ref(failure).id))
        };
        self.signatures.as_ref().is_none_or(is_listed).then_some(()).ok_or(NotExcused::OtherFailure)
    }
}
