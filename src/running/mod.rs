//! Starts a project's tests. No other module runs a project's code, and only `cli` calls this one.

mod changed_tests;
mod process;
mod recorder;
mod retrying;
mod session;
mod trial;
mod user_reports;

pub use changed_tests::ChangedSources;
pub use process::Signals;
pub use recorder::RunRecorder;
pub use session::{FinishedRun, RunPlan, RunProgress, RunSession};
pub use trial::{TestStarter, read_project_file};
