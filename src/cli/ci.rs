//! What a CI service's variables say about the job that is running.

use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use crate::disk::{self, Repository, Root};
use crate::model::{BranchKind, Trunk, pattern};

/// GitHub's own limit on the size of an event.
const MAX_EVENT_BYTES: u64 = 25 * 1024 * 1024;

/// The labels of the current CI job. A field is `None` if the service has no variable for it.
#[derive(Default)]
pub struct JobLabels {
    commit: Option<String>,
    branch: Option<String>,
    pub variant: Option<String>,
    pub run_id: Option<String>,
    /// Tells the jobs of a matrix apart, since they may all have the same variant.
    name: Option<String>,
    /// The id of the Jenkins agent's session, which several jobs of a matrix may share.
    shared_session: Option<String>,
    code: TestedCode,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum TestedCode {
    #[default]
    OfBranch,
    /// The job's branch is the one that a pull request comes from.
    OfPullRequest,
    /// The service names a commit of the trunk, but the job chooses what to check out, which is
    /// usually a pull request.
    ChosenByJob,
}

impl JobLabels {
    pub fn commit(&self, root: &Root) -> Option<String> {
        match self.code {
            TestedCode::ChosenByJob => {
                Repository::around(root).checked_out().commit.map(|commit| commit.to_string())
            }
            _ => self.commit.clone(),
        }
    }

    /// Returns the branch name to store. `flag` is the value of `--branch`, which wins.
    ///
    /// A pull request can come from a fork's `main`, and must not be mistaken for the trunk. Such a
    /// branch is stored as `pr:main`, since no real branch has a colon in its name.
    pub fn branch_name(&self, flag: Option<&str>, trunk: &Trunk) -> Option<String> {
        let name =
            flag.or(self.branch.as_deref()).map(str::trim).filter(|name| !name.is_empty())?;
        let may_be_foreign = match self.code {
            TestedCode::OfBranch => false,
            TestedCode::OfPullRequest => Some(name) == self.branch.as_deref(),
            TestedCode::ChosenByJob => true,
        };
        // The default trunk names are checked too, because the `trunk` setting may be added later,
        // or may exist only on laptops.
        let is_taken = |trunk: &Trunk| trunk.kind_of(Some(name)) != BranchKind::Other;
        let start = if may_be_foreign && (is_taken(trunk) || is_taken(&Trunk::default())) {
            "pr:"
        } else {
            ""
        };
        Some(format!("{start}{name}"))
    }

    /// Returns the job name to store with `reports`. Parallel jobs in one session differ only in
    /// the paths of their reports, so a hash of those is added to the name.
    pub fn job_name<'a>(&self, reports: impl Iterator<Item = &'a Path>) -> Option<String> {
        let Some(session) = &self.shared_session else { return self.name.clone() };
        let facts = format!("{session} {:?}", Vec::from_iter(reports));
        let name = self.name.as_deref().unwrap_or("job");
        Some(format!("{name} {:08x}", xxh3_64(facts.as_bytes()) as u32))
    }
}

impl TestedCode {
    fn of(is_pull_request: bool) -> Self {
        if is_pull_request { Self::OfPullRequest } else { Self::OfBranch }
    }
}

pub fn job() -> JobLabels {
    // Joins a run's id with its attempt number, so that a re-run of the job counts as a new run.
    let joined = |names: &[&str]| {
        let parts: Vec<String> = names.iter().filter_map(|name| first_set(&[name])).collect();
        first_set(&names[..1]).map(|_| parts.join("-"))
    };
    let is_set = |name| first_set(&[name]).is_some();

    if is_set("GITHUB_ACTIONS") || is_set("GITHUB_SHA") {
        let event = first_set(&["GITHUB_EVENT_NAME"]).unwrap_or_default();
        let followed = first_set(&["GITHUB_EVENT_PATH"]).filter(|_| event == "workflow_run");
        JobLabels {
            // In a pull request this is the merge commit, which is the code that ran.
            commit: first_set(&["GITHUB_SHA"]),
            branch: followed
                .and_then(|path| branch_of_followed_run(Path::new(&path)))
                .or_else(|| first_set(&["GITHUB_HEAD_REF", "GITHUB_REF_NAME"])),
            variant: first_set(&["RUNNER_OS"]).map(|system| system.to_lowercase()),
            run_id: joined(&["GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT"]),
            name: first_set(&["RUNNER_NAME"]),
            shared_session: None,
            code: match &*event {
                "pull_request_target" | "workflow_run" | "issue_comment" => TestedCode::ChosenByJob,
                _ => TestedCode::of(is_set("GITHUB_HEAD_REF")),
            },
        }
    } else if is_set("GITLAB_CI") || is_set("CI_COMMIT_SHA") {
        let is_train =
            first_set(&["CI_MERGE_REQUEST_EVENT_TYPE"]).is_some_and(|it| it == "merge_train");
        let train = first_set(&["CI_MERGE_REQUEST_TARGET_BRANCH_NAME"]).filter(|_| is_train).map(
            |target| {
                let number = first_set(&["CI_MERGE_REQUEST_IID"]).unwrap_or_default();
                format!("{}{target}/{number}", Trunk::MERGE_TRAIN)
            },
        );
        let source = first_set(&[
            "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME",
            "CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_NAME",
        ]);
        JobLabels {
            commit: first_set(&["CI_COMMIT_SHA"]),
            code: TestedCode::of(
                train.is_none() && (source.is_some() || is_set("CI_MERGE_REQUEST_IID")),
            ),
            branch: train
                .or(source)
                .or_else(|| first_set(&["CI_COMMIT_BRANCH", "CI_COMMIT_REF_NAME"])),
            variant: first_set(&["CI_JOB_NAME"]).map(|name| without_shard(&name).to_owned()),
            run_id: first_set(&["CI_PIPELINE_ID"]),
            ..JobLabels::default()
        }
    } else if is_set("BUILDKITE") || is_set("BUILDKITE_COMMIT") {
        JobLabels {
            // A build that was started by hand has `HEAD` here until it has checked out the code.
            commit: first_set(&["BUILDKITE_COMMIT"]).filter(|commit| commit != "HEAD"),
            branch: first_set(&["BUILDKITE_BRANCH"]),
            variant: first_set(&["BUILDKITE_STEP_KEY"]),
            run_id: joined(&["BUILDKITE_BUILD_ID", "BUILDKITE_RETRY_COUNT"]),
            // The jobs of a matrix share their step's key, and no variable has their values.
            name: first_set(&["BUILDKITE_JOB_ID"]),
            shared_session: None,
            code: TestedCode::of(
                first_set(&["BUILDKITE_PULL_REQUEST"]).is_some_and(|it| it != "false"),
            ),
        }
    } else if is_set("CIRCLECI") || is_set("CIRCLE_SHA1") {
        JobLabels {
            commit: first_set(&["CIRCLE_SHA1"]),
            branch: first_set(&["CIRCLE_BRANCH"]),
            variant: first_set(&["CIRCLE_JOB"]),
            run_id: first_set(&["CIRCLE_WORKFLOW_ID", "CIRCLE_BUILD_NUM"]),
            // CircleCI sets this only for a pull request from a fork. It builds any other pull
            // request as its branch.
            code: TestedCode::of(is_set("CIRCLE_PR_NUMBER")),
            ..JobLabels::default()
        }
    } else if is_set("JENKINS_URL") || is_set("JENKINS_HOME") {
        let branch = first_set(&["CHANGE_BRANCH", "BRANCH_NAME", "GIT_BRANCH"]);
        // In a multibranch project the job's name ends in the branch. A `=` in that must not be
        // read as a matrix axis.
        let axes = first_set(&["JOB_NAME"]).filter(|_| !is_set("BRANCH_NAME")).and_then(axes_of);
        // The build tag contains the axes. They are removed, so that all configurations of one
        // build share a run id.
        let without_axes = |tag: String| match &axes {
            Some(axes) => tag.replacen(&format!("-{}", axes.replace('/', "-")), "", 1),
            None => tag,
        };
        JobLabels {
            commit: first_set(&["GIT_COMMIT"]),
            branch: branch.map(|branch| branch.trim_start_matches("origin/").to_owned()),
            run_id: first_set(&["BUILD_TAG", "BUILD_NUMBER"]).map(without_axes),
            variant: axes,
            name: first_set(&["NODE_NAME"]),
            // No variable tells a Pipeline's `matrix` from other stages, or names its axes.
            shared_session: first_set(&["JENKINS_NODE_COOKIE"]),
            code: TestedCode::of(is_set("CHANGE_ID") || is_set("CHANGE_BRANCH")),
        }
    } else {
        JobLabels::default()
    }
}

/// Whether this process runs in a CI job, even of a service that we do not know.
pub fn is_job() -> bool {
    let is_on = |value: String| !["", "false", "0"].contains(&&*value);
    let job = job();
    std::env::var("CI").is_ok_and(is_on) || job.run_id.is_some() || job.commit.is_some()
}

/// The branch that this job's pull request is to be merged into.
pub fn target_branch() -> Option<String> {
    let names = [
        "GITHUB_BASE_REF",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
        "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
        "CHANGE_TARGET",
    ];
    first_set(&names)
}

/// The value of the first of these environment variables that is set and not empty.
fn first_set(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

/// Returns the branch of the workflow run that triggered this one. Under `workflow_run`, no
/// variable has it, so it is read from the event's file.
fn branch_of_followed_run(event: &Path) -> Option<String> {
    let bytes = disk::read_up_to(event, MAX_EVENT_BYTES).ok()?;
    let event: serde_json::Value = serde_json::from_slice(&bytes).ok()?;
    event["workflow_run"]["head_branch"].as_str().map(str::to_owned)
}

/// Jenkins names a configuration of a multi-configuration project `shop/jdk=21,os=linux`.
fn axes_of(job: String) -> Option<String> {
    pattern!(AXES = r"/([^/=]+=.+)$");
    Some(AXES.captures(&job)?[1].to_owned())
}

/// GitLab names the shards of a job `test 1/3`, `test 2/3` and so on.
fn without_shard(job: &str) -> &str {
    let is_shard = |word: &str| {
        word.split_once('/')
            .is_some_and(|(a, b)| a.parse::<u32>().is_ok() && b.parse::<u32>().is_ok())
    };
    job.rsplit_once(' ').filter(|(_, last)| is_shard(last)).map_or(job, |(name, _)| name)
}
