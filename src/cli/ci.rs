//! What a CI service's variables say about the job that is running.

use crate::model::{BranchKind, Trunk};

/// Each part is absent if the service does not tell.
#[derive(Default)]
pub struct JobLabels {
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub variant: Option<String>,
    pub run_id: Option<String>,
    /// Only where the variant is the same for several jobs of a matrix.
    pub machine: Option<String>,
    /// Whether `branch` is the one that a pull request comes from.
    pub is_pull_request: bool,
}

impl JobLabels {
    /// The name to store for the job's branch, which `flag` may give. A pull request can come from a
    /// fork's `main`, and must not pass for the trunk. No real branch has a colon in its name.
    pub fn branch_name(&self, flag: Option<&str>, trunk: &Trunk) -> Option<String> {
        let name =
            flag.or(self.branch.as_deref()).map(str::trim).filter(|name| !name.is_empty())?;
        let is_its_source = self.is_pull_request && Some(name) == self.branch.as_deref();
        // The trunk may be set only later, or only on laptops.
        let is_taken = |trunk: &Trunk| trunk.kind_of(Some(name)) != BranchKind::Other;
        let start = if is_its_source && (is_taken(trunk) || is_taken(&Trunk::default())) {
            "pr:"
        } else {
            ""
        };
        Some(format!("{start}{name}"))
    }
}

pub fn job() -> JobLabels {
    let first = |names: &[&str]| {
        names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
    };
    // A job that is run again is another run.
    let joined = |names: &[&str]| {
        let parts: Vec<String> = names.iter().filter_map(|name| first(&[name])).collect();
        first(&names[..1]).map(|_| parts.join("-"))
    };
    let is_set = |name| first(&[name]).is_some();

    if is_set("GITHUB_ACTIONS") || is_set("GITHUB_SHA") {
        JobLabels {
            // In a pull request this is the merge commit, which is the code that ran.
            commit: first(&["GITHUB_SHA"]),
            branch: first(&["GITHUB_HEAD_REF", "GITHUB_REF_NAME"]),
            variant: first(&["RUNNER_OS"]).map(|system| system.to_lowercase()),
            run_id: joined(&["GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT"]),
            machine: first(&["RUNNER_NAME"]),
            is_pull_request: is_set("GITHUB_HEAD_REF"),
        }
    } else if is_set("GITLAB_CI") || is_set("CI_COMMIT_SHA") {
        let is_train =
            first(&["CI_MERGE_REQUEST_EVENT_TYPE"]).is_some_and(|it| it == "merge_train");
        let train =
            first(&["CI_MERGE_REQUEST_TARGET_BRANCH_NAME"]).filter(|_| is_train).map(|target| {
                let number = first(&["CI_MERGE_REQUEST_IID"]).unwrap_or_default();
                format!("{}{target}/{number}", Trunk::MERGE_TRAIN)
            });
        let source = first(&[
            "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME",
            "CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_NAME",
        ]);
        JobLabels {
            commit: first(&["CI_COMMIT_SHA"]),
            is_pull_request: train.is_none()
                && (source.is_some() || is_set("CI_MERGE_REQUEST_IID")),
            branch: train.or(source).or_else(|| first(&["CI_COMMIT_BRANCH", "CI_COMMIT_REF_NAME"])),
            variant: first(&["CI_JOB_NAME"]).map(|name| without_shard(&name).to_owned()),
            run_id: first(&["CI_PIPELINE_ID"]),
            machine: None,
        }
    } else if is_set("BUILDKITE") || is_set("BUILDKITE_COMMIT") {
        JobLabels {
            // A build that was started by hand has `HEAD` here until it has checked out.
            commit: first(&["BUILDKITE_COMMIT"]).filter(|commit| commit != "HEAD"),
            branch: first(&["BUILDKITE_BRANCH"]),
            variant: first(&["BUILDKITE_STEP_KEY"]),
            run_id: joined(&["BUILDKITE_BUILD_ID", "BUILDKITE_RETRY_COUNT"]),
            machine: None,
            is_pull_request: first(&["BUILDKITE_PULL_REQUEST"]).is_some_and(|it| it != "false"),
        }
    } else if is_set("CIRCLECI") || is_set("CIRCLE_SHA1") {
        JobLabels {
            commit: first(&["CIRCLE_SHA1"]),
            branch: first(&["CIRCLE_BRANCH"]),
            variant: first(&["CIRCLE_JOB"]),
            run_id: first(&["CIRCLE_WORKFLOW_ID", "CIRCLE_BUILD_NUM"]),
            machine: None,
            // It is set only for a pull request from a fork. Any other is built as its branch.
            is_pull_request: is_set("CIRCLE_PR_NUMBER"),
        }
    } else if is_set("JENKINS_URL") || is_set("JENKINS_HOME") {
        let branch = first(&["CHANGE_BRANCH", "BRANCH_NAME", "GIT_BRANCH"]);
        JobLabels {
            commit: first(&["GIT_COMMIT"]),
            branch: branch.map(|branch| branch.trim_start_matches("origin/").to_owned()),
            variant: None,
            run_id: first(&["BUILD_TAG", "BUILD_NUMBER"]),
            machine: first(&["NODE_NAME"]),
            is_pull_request: is_set("CHANGE_ID") || is_set("CHANGE_BRANCH"),
        }
    } else {
        JobLabels::default()
    }
}

/// GitLab names the shards of a job `test 1/3`, `test 2/3` and so on.
fn without_shard(job: &str) -> &str {
    let is_shard = |word: &str| {
        word.split_once('/')
            .is_some_and(|(a, b)| a.parse::<u32>().is_ok() && b.parse::<u32>().is_ok())
    };
    job.rsplit_once(' ').filter(|(_, last)| is_shard(last)).map_or(job, |(name, _)| name)
}
