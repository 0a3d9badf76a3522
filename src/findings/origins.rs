//! What a job's summary says about where a failure comes from.

use super::{Line, Snapshot, sentences};
use crate::model::words::count;
use crate::register::gate::FailureOrigin;

/// As Markdown. Without the history, a known flake's cause is left out.
pub fn explain_origin(origin: &FailureOrigin, history: Option<&Snapshot>) -> String {
    let line = match origin {
        FailureOrigin::ChangedTest => Line::new("This change adds or edits the test."),
        FailureOrigin::NewFailure { trunk_passes, is_flaky } => {
            let flaky =
                if *is_flaky { " It is flaky, but has not failed in this way before." } else { "" };
            Line::new(match trunk_passes {
                0 => format!("The trunk has not run this test.{flaky}"),
                1 => format!("It passed in the trunk's latest run.{flaky}"),
                _ => format!("It passed in the trunk's latest {trunk_passes} runs.{flaky}"),
            })
        }
        FailureOrigin::BrokenOnTrunk { runs, since, is_alike } => {
            let latest = if *runs == 1 { "run".to_owned() } else { count(*runs, "run") };
            let mut line = Line::new(format!("It failed in the trunk's latest {latest}"));
            if let Some(commit) = since {
                let lead = if *runs == 1 { ", on commit " } else { ", since commit " };
                line = line.words(lead).user_text(sentences::short_commit(commit));
            }
            line.words(match is_alike {
                true => ".",
                false => ", but in another way. This change may have a fault of its own.",
            })
        }
        FailureOrigin::KnownFlake { test, rate } => {
            let line = Line::new(format!("Before this job, it {}.", sentences::rate(*rate)));
            let cause = history.and_then(|it| Some(it.open_cause(&it.test(*test))?.line()));
            Line::joined([line].into_iter().chain(cause), " ")
        }
        FailureOrigin::NewFlake => Line::new(
            "It passed on a retry, and had not been flaky in this way before. This change may be the reason.",
        ),
        FailureOrigin::SeenBefore { rate } => Line::new(format!(
            "Before this job, it {}, also in this way. Nothing proves that it is flaky; a pass on this commit would.",
            sentences::tally(*rate)
        )),
        FailureOrigin::Unknown => {
            Line::new("The history has no run of the trunk to compare it with.")
        }
    };
    line.to_markdown()
}
