//! Describes the commands that a client may start. The server starts none itself.

use std::cmp::Reverse;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tower_lsp::lsp_types::{Command, Url};

use super::commands::{START, Subject};
use super::context::{FolderView, RequestContext};
use crate::disk::{Listing, Root};
use crate::findings::{TaskKind, Test};
use crate::model::safe;
use crate::runners::{self, Setup};
use crate::source::Language;
use crate::workspace::find_runners;

pub const TASKS: &str = "flakesight/tasks";

/// A task and the tests that it is for. A task for the whole workspace has no tests in its subject.
#[derive(Serialize, Deserialize)]
pub struct TaskParams {
    #[serde(flatten)]
    pub subject: Subject,
    pub task: TaskKind,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskDescription {
    title: &'static str,
    /// Text that tells this description from the others for the same task, such as those for other
    /// runners.
    detail: String,
    /// The folder in which to start it.
    folder: Url,
    /// The arguments for `flakesight`. If there is a test command, the client adds `--` and that
    /// command.
    arguments: Vec<String>,
    test_command: Vec<String>,
    /// The whole command line for a POSIX shell, to be run from the workspace's root.
    pub line: String,
}

impl TaskParams {
    pub fn command(&self) -> Command {
        Command::new(self.task.title().to_owned(), START.to_owned(), Some(vec![json!(self)]))
    }
}

impl RequestContext {
    /// Describes a task once for each runner that could do it. It returns `None` if the folder or
    /// the test no longer exists.
    pub fn tasks(&self, TaskParams { subject, task }: &TaskParams) -> Option<Vec<TaskDescription>> {
        let folder = self.folder_at(&subject.folder)?;
        let setups = || {
            // The scanner has no listing until there is a report, which is when a task is most needed.
            let root = &folder.paths.root;
            let mut all = find_runners(root, &Listing::of(root));
            all.retain(|setup| {
                runners::with_id(Some(setup.runner_id))
                    .launcher()
                    .is_some_and(|it| *task != TaskKind::Shuffle || it.can_shuffle())
            });
            let is_near = |setup: &Setup, opened: &str| {
                let (own, opened) = (Path::new(&setup.folder), Path::new(opened));
                own.starts_with(opened) || opened.starts_with(own)
            };
            all.retain(|setup| {
                !subject.tests.is_empty()
                    || folder.paths.opened_names().any(|it| is_near(setup, &it))
            });
            all.dedup_by(|a, b| (&a.folder, &a.command) == (&b.folder, &b.command));
            all
        };
        let described = match task {
            TaskKind::Sync => vec![describe(folder, *task, None, None)],
            TaskKind::RunAll | TaskKind::Shuffle => {
                setups().iter().map(|setup| describe(folder, *task, None, Some(setup))).collect()
            }
            TaskKind::Run | TaskKind::Investigate | TaskKind::Verify => {
                let test = folder.snapshot.test(self.find(subject)?.1[0]);
                let name = folder.snapshot.name_for_commands(&test);
                vec![describe(folder, *task, Some(name), setup_for(&test, &setups()))]
            }
        };
        described.into_iter().collect()
    }
}

/// Picks the runner for a test, among those for its language in the folders above its file. The
/// runner that has run the test before is preferred, and then the nearest one.
fn setup_for<'a>(test: &Test, setups: &'a [Setup]) -> Option<&'a Setup> {
    let path = &test.location()?.path;
    let language = Language::of(path)?.ecosystem();
    let fitting =
        setups.iter().filter(|it| it.ecosystem == language && path.starts_with(&it.folder));
    fitting.min_by_key(|it| (Some(it.runner_id) != test.runner(), Reverse(it.folder.len())))
}

fn describe(
    folder: &FolderView,
    task: TaskKind,
    test: Option<String>,
    setup: Option<&Setup>,
) -> Option<TaskDescription> {
    let (root, below) = (&folder.paths.root, setup.map_or("", |setup| &setup.folder));
    let test_command =
        setup.and_then(|setup| shlex::split(setup.command.as_ref()?)).unwrap_or_default();
    let mut arguments = Vec::from_iter(task.words().iter().map(|&word| word.to_owned()));
    if let Some(name) = test {
        arguments.push(name);
        // The user's own command may have flags or variables that the usual one lacks.
        arguments.extend((!test_command.is_empty()).then(|| "--prefer-last".to_owned()));
    }
    if Root::around(&root.join(below)).ok().as_ref() != Some(root) {
        arguments.extend(["--root".to_owned(), root.path().to_string_lossy().into_owned()]);
    }
    if !folder.settings.is_empty() {
        arguments.extend(["--settings".to_owned(), json!(*folder.settings).to_string()]);
    }

    let mut line = format!("flakesight {}", safe::shell_words(&arguments));
    let mut detail = safe::shell_words(&test_command);
    if !test_command.is_empty() {
        line += &format!(" -- {detail}");
    }
    if !below.is_empty() {
        line = format!(
            "(cd {} && {line})",
            safe::shell_word(&format!("./{}", below.trim_end_matches('/')))
        );
        detail += &format!(", in {}", safe::line(below));
    }
    let folder = Url::from_file_path(folder.paths.spelled.join(below)).ok()?;
    Some(TaskDescription { title: task.title(), detail, folder, arguments, test_command, line })
}
