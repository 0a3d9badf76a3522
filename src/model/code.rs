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
    ($($(#[doc = $doc:literal])* $code:ident = $name:literal, $severity:ident;)*) => {
        /// What a finding is about. If a test has two findings of equal severity, the one with the
        /// earlier code comes first.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Code { $($(#[doc = $doc])* $code),* }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$code),*];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$code => $name),* }
            }

            pub fn default_severity(self) -> Severity {
                match self { $(Self::$code => Severity::$severity),* }
            }

            /// Its doc comment, from which the manual's list of diagnostics is made.
            #[cfg(test)]
            pub fn description(self) -> &'static str {
                match self { $(Self::$code => concat!($($doc),*).trim()),* }
            }
        }
    };
}

codes! {
    /// On a test that now fails every time. Its severity drops to hint if it failed only on your
    /// machine.
    Broken = "broken", Warning;
    /// On a test that has failed and passed on the same code.
    Flaky = "flaky", Warning;
    /// On a test that has failed and passed, without proof that the code was the same.
    Suspect = "suspect", Information;
    /// On a test or an entry whose name a report has several times, as for two tests with one
    /// title.
    DuplicateName = "duplicate-name", Information;
    /// On a test that has only been skipped or failed.
    NeedsReview = "needs-review", Hint;
    /// On a test whose cause `investigate` has found, if its ordinary runs give it no other mark.
    CauseFound = "cause-found", Information;
    /// On a test, or a test file, after which other tests fail. Its severity drops to hint
    /// once you have edited it or its victims.
    Pollutes = "pollutes", Warning;
    /// On a test that a valid entry covers, in place of its other marks.
    Quarantined = "quarantined", Hint;

    /// On a report that cannot be read. Its severity drops to information if the file is empty or
    /// cut off.
    ReportRefused = "report-refused", Warning;
    /// On an error in a report that belongs to no test.
    SuiteError = "suite-error", Information;
    /// On the report of an outage. If that run has no file, it is on the store until other code has
    /// run.
    Outage = "outage", Information;
    /// On the store, if it was damaged or cannot be used.
    HistoryUnavailable = "history-unavailable", Warning;
    /// On the register, if no test has run yet and no report was found.
    NoReports = "no-reports", Information;
    /// On a value in `flakesight.toml` that is not valid, and is not applied.
    BadSetting = "bad-setting", Error;
    /// On a key in `flakesight.toml` that flakesight does not know.
    UnknownSetting = "unknown-setting", Warning;

    /// The file cannot be read.
    InputUnreadable = "input-unreadable", Error;
    /// The file is outside the workspace, once links are followed.
    InputOutsideRoot = "input-outside-root", Error;
    /// The file is not UTF-8.
    InputNotUtf8 = "input-not-utf8", Error;
    /// The file is not valid JSON.
    InputMalformed = "input-malformed", Error;
    /// An object has the same key twice.
    DuplicateKey = "duplicate-key", Error;
    /// The file is over one of its limits.
    LimitExceeded = "limit-exceeded", Error;
    /// A field is missing, unknown, of the wrong type or out of range.
    InvalidRecord = "invalid-record", Error;
    /// In a snapshot, a `complete` flag is false.
    ExportIncomplete = "export-incomplete", Error;
    /// Two entries, or two outcomes, are for the same test.
    DuplicateIdentity = "duplicate-identity", Error;
    /// In a snapshot, an entry has no outcome.
    OutcomeMissing = "outcome-missing", Error;
    /// The date is after `expiresOn`.
    QuarantineExpired = "quarantine-expired", Error;
    /// In a snapshot, a failing outcome has no entry, or an expired one.
    UnquarantinedFailure = "unquarantined-failure", Error;
    /// The test has passed `requiredPasses` runs in a row, so the entry can be removed.
    QuarantineRecovered = "quarantine-recovered", Information;
    /// `verify` has shown that the test is fixed. The entry still excuses it until you remove it,
    /// which a quick fix does.
    QuarantineVerified = "quarantine-verified", Information;
    /// The entry ends within 7 days, or has ended since a snapshot's `asOf`. A quick fix renews it.
    QuarantineExpiring = "quarantine-expiring", Warning;
    /// No report has this test. Quick fixes offer the tests with the nearest names.
    UnknownTest = "unknown-test", Warning;
    /// The test has another name now, so the entry no longer excuses it. A quick fix updates the
    /// entry.
    TestRenamed = "test-renamed", Warning;
    /// The test is `broken`, or fails in a way that the entry does not list.
    QuarantineHidesBreakage = "quarantine-hides-breakage", Warning;
    /// `requiredPasses` is so low that the test may reach it without being fixed. A quick fix
    /// raises it.
    WeakRecovery = "weak-recovery", Warning;
}
