//! Starts a project's tests. No other module runs a project's code, and the server never calls this one.

mod changed_tests;
mod experiment_runner;
mod git;
mod inventory;
mod investigation;
mod process;
mod recorder;
mod reproduce;
mod retrying;
mod scratch;
mod session;
mod starter;
mod typed_command;
mod user_reports;
mod verification;

pub use changed_tests::ChangedSources;
pub use experiment_runner::{ExperimentError, ExperimentRunner};
pub use git::{git, is_clean};
pub use investigation::{Investigation, StudiedTest};
pub use process::{ProcessEnd, Signals, Supervisor};
pub use recorder::RunRecorder;
pub use session::{FinishedRun, RunPlan, RunProgress, RunSession};
pub use starter::{TestStarter, read_project_file};
pub use typed_command::TypedCommand;
pub use verification::{Verification, VerificationEnd};
