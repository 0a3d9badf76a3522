//! The facts that reports have given, and the runs that count, in order.
//!
//! A [`History`] is the stored facts, kept current by applying each [`Change`]. [`Runs`] is what
//! follows from them: which reports count, which make one run, and which tests they have.

mod catalog;
mod causes;
mod counted;
mod difference;
mod duplicate_reports;
mod facts;
mod filter;
mod grouping;
mod implied_passes;
mod lookup;
mod outage;
mod retention;
mod runs;
mod shards;
mod source_log;
mod stored;
mod test_list;
mod timings;

#[cfg(test)]
mod tests;

pub use catalog::{
    CaseDetails, CaseId, KeyId, SetId, TestName, pack_order, unpack_order, unpack_stretches,
};
pub use causes::{
    CauseKind, Conditions, Culprit, Diagnosis, FlakeCause, Measurement, RecordedRun, VerifiedFix,
};
pub use counted::{CountedReport, Disk, Revision};
pub use difference::Difference;
pub use facts::{Change, ForgottenTest, History};
pub use filter::RunFilter;
pub use outage::RedRun;
pub use retention::{Retention, horizon};
pub use runs::{Joins, Runs, TestRun};
pub use source_log::{Fingerprint, SourceState};
pub use stored::{
    ContentHash, NonPass, Origin, Place, Provenance, Purpose, ReportId, Run, StartedCommand,
    StoredReport, TreeState,
};
pub use test_list::TestId;
pub use timings::{Numbers, ReportTimings, Timings};
