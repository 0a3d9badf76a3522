//! The diagnostic codes, which are a public contract, and their default severities.

use serde::Serialize;

use super::Range;

/// Something wrong in a file that a person writes: the settings or the register.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub code: Code,
    /// The value at fault.
    pub range: Range,
    pub message: String,
}

/// The most severe comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Information,
    Hint,
}

impl Severity {
    pub const ALL: [Self; 4] = [Self::Error, Self::Warning, Self::Information, Self::Hint];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Information => "information",
            Self::Hint => "hint",
        }
    }
}

macro_rules! codes {
    ($($code:ident = $name:literal, $severity:ident;)*) => {
        /// What a finding is about. If a test has two findings of equal severity, the one with the
        /// earlier code comes first.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Code { $($code),* }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$code),*];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$code => $name),* }
            }

            pub fn default_severity(self) -> Severity {
                match self { $(Self::$code => Severity::$severity),* }
            }
        }
    };
}

codes! {
    Broken = "broken", Warning;
    Flaky = "flaky", Warning;
    Suspect = "suspect", Information;
    DuplicateName = "duplicate-name", Information;
    NeedsReview = "needs-review", Hint;
    CauseFound = "cause-found", Information;
    Pollutes = "pollutes", Warning;
    Quarantined = "quarantined", Hint;

    ReportRefused = "report-refused", Warning;
    SuiteError = "suite-error", Information;
    Outage = "outage", Information;
    HistoryUnavailable = "history-unavailable", Warning;
    NoReports = "no-reports", Information;
    BadSetting = "bad-setting", Error;
    UnknownSetting = "unknown-setting", Warning;

    InputUnreadable = "input-unreadable", Error;
    InputOutsideRoot = "input-outside-root", Error;
    InputNotUtf8 = "input-not-utf8", Error;
    InputMalformed = "input-malformed", Error;
    DuplicateKey = "duplicate-key", Error;
    LimitExceeded = "limit-exceeded", Error;
    InvalidRecord = "invalid-record", Error;
    ExportIncomplete = "export-incomplete", Error;
    DuplicateIdentity = "duplicate-identity", Error;
    OutcomeMissing = "outcome-missing", Error;
    QuarantineExpired = "quarantine-expired", Error;
    UnquarantinedFailure = "unquarantined-failure", Error;
    QuarantineRecovered = "quarantine-recovered", Information;
    QuarantineVerified = "quarantine-verified", Information;
    QuarantineExpiring = "quarantine-expiring", Warning;
    UnknownTest = "unknown-test", Warning;
    TestRenamed = "test-renamed", Warning;
    QuarantineHidesBreakage = "quarantine-hides-breakage", Warning;
    WeakRecovery = "weak-recovery", Warning;
}
