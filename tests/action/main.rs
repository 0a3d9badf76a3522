//! The GitHub Action's own steps and the jobs in `docs/guides/ci.md`, with real pytest and a real remote:
//! `cargo test --test action`, with pytest and actionlint on the PATH.

mod runner;
#[allow(dead_code, unused_imports, reason = "the other tests use the rest")]
#[path = "../binary/support/mod.rs"]
mod support;

use std::cell::Cell;
use std::process::Command;

use runner::{Job, JobEnd, entries, parse, repository};
use support::{Done, Project, Team};

const ACTION: &str = "packaging/action";

/// `test_flaky` fails as often as the job's variable `UNLUCKY` says.
const TESTS: &str = r#"import os, pathlib, shop
def test_flaky():
    count = pathlib.Path("../attempts")
    with count.open("a") as file:
        file.write("x")
    if count.stat().st_size <= int(os.environ["UNLUCKY"]):
        raise TimeoutError("no reply")
def test_total():
    assert shop.TOTAL == 3
def test_tax():
    assert shop.TAX == 1
"#;

/// A repository on a host, and the workflow runs in it.
struct Host {
    team: Team,
    /// A developer's clone.
    own: Project,
    artifacts: tempfile::TempDir,
    runs: Cell<u32>,
}

impl Host {
    fn new() -> Self {
        let team = Team::with(|project| {
            project.write("test_shop.py", TESTS);
            project.write("shop.py", "TOTAL, TAX = 3, 1\n");
        });
        Self {
            own: team.clone(),
            team,
            artifacts: tempfile::tempdir().unwrap(),
            runs: Cell::new(0),
        }
    }

    /// Commits a file on top of the latest commit, and pushes that as `branch`.
    fn push(&self, branch: &str, path: &str, text: &str) {
        self.own.write(path, text);
        self.own.commit(path);
        self.own.git(&format!("push --quiet origin HEAD:refs/heads/{branch}"));
    }

    /// pytest refuses a folder with brackets in its name.
    fn checkout(&self, branch: &str) -> Project {
        let project = self.team.clone_into(Project::in_folder("my shop"));
        project.git(&format!("fetch --quiet --depth 1 origin {branch}"));
        project.git("checkout --quiet FETCH_HEAD");
        project.git("update-ref -d refs/remotes/origin/main");
        project
    }

    /// A new workflow run. On any branch but `main`, it is for a pull request.
    fn job<'a>(&'a self, checkout: &'a Project, branch: &str, unlucky: u32) -> Job<'a> {
        let mut variables = vec![
            ("GITHUB_ACTIONS", "true".to_owned()),
            ("GITHUB_SHA", checkout.git("rev-parse HEAD").trim().to_owned()),
            ("GITHUB_RUN_ID", (self.runs.replace(self.runs.get() + 1) + 1).to_string()),
            ("GITHUB_RUN_ATTEMPT", "1".to_owned()),
            ("GITHUB_REF_NAME", branch.to_owned()),
            ("RUNNER_OS", "Linux".to_owned()),
            ("RUNNER_ARCH", "X64".to_owned()),
            ("UNLUCKY", unlucky.to_string()),
        ];
        if branch != "main" {
            variables.extend([
                ("GITHUB_HEAD_REF", branch.to_owned()),
                ("GITHUB_BASE_REF", "main".to_owned()),
            ]);
        }
        Job { checkout, artifacts: self.artifacts.path(), variables, has_flakesight: true }
    }

    #[track_caller]
    fn test(&self, branch: &str, unlucky: u32, with: &[(String, String)], code: i32) -> JobEnd {
        let end = self.job(&self.checkout(branch), branch, unlucky).run(ACTION, with);
        assert_eq!(end.code, code, "{}", end.log);
        end
    }

    fn reports_in_history(&self) -> serde_json::Value {
        self.team.clone().json("sync")["pulled"].take()
    }
}

fn examples() -> Vec<String> {
    let blocks = support::code_blocks(include_str!("../../docs/guides/ci.md")).into_iter();
    blocks.filter(|(language, _)| language == "yaml").map(|(_, block)| block).collect()
}

/// Those of the action in the manual's example with that index.
fn inputs_in(example: usize) -> Vec<(String, String)> {
    entries(&parse(&examples()[example])["jobs"]["test"]["steps"][1]["with"])
}

fn inputs(all: &[(&str, &str)]) -> Vec<(String, String)> {
    all.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// Each heading of a summary, with the tests below it.
fn outline(summary: &str) -> Vec<&str> {
    let is_wanted = |line: &&str| line.starts_with("### ") || line.starts_with("- ");
    summary.lines().filter(is_wanted).map(|it| it.split('`').nth(1).unwrap_or(it)).collect()
}

#[test]
fn the_summary_tells_a_flake_a_regression_and_a_broken_trunk_apart() {
    let (host, with) = (Host::new(), inputs_in(0));
    let first = host.test("main", 1, &with, 0);
    assert_eq!(outline(&first.summary), ["### Newly flaky", "test_shop::test_flaky"]);
    host.push("main", "shop.py", "TOTAL, TAX = 3, 2\n");
    host.test("main", 0, &with, 1);

    host.push("discount", "shop.py", "TOTAL, TAX = 4, 2\n");
    let JobEnd { summary, log, .. } = host.test("discount", 3, &with, 1);
    let expected = [
        "### New in this change",
        "test_shop::test_total",
        "### Already broken on the trunk",
        "test_shop::test_tax",
        "### Known flakes",
        "test_shop::test_flaky",
    ];
    assert_eq!(outline(&summary), expected, "{summary}");
    assert!(
        log.contains("::error file=test_shop.py,line=8,") && !log.contains("::warning"),
        "{log}"
    );
    assert_eq!(host.reports_in_history(), 3);

    // The summary's commands work on a laptop, and the entry then excuses the flake.
    let commands = summary.split("```text").nth(1).unwrap().split("```").next().unwrap();
    host.own.git("config user.name dev");
    let laptop = Job { variables: Vec::new(), ..host.job(&host.own, "main", 0) };
    let done = Done::from(laptop.shell(commands, "").env_remove("CI"));
    assert_eq!(done.code, 0, "{}", done.stderr);
    host.own.commit("quarantine.json");
    host.push("discount", "shop.py", "TOTAL, TAX = 3, 1\n");
    assert!(host.test("discount", 3, &with, 0).summary.contains("is quarantined by `dev`"));

    // An expired entry fails only a job in which its test fails.
    let end = regex::Regex::new(r#""expiresOn": "[\d-]+""#).unwrap();
    let expired =
        end.replace(&host.own.read("quarantine.json"), r#""expiresOn": "2020-01-01""#).into_owned();
    host.push("discount", "quarantine.json", &expired);
    host.test("discount", 0, &with, 0);
    assert!(host.test("discount", 3, &with, 1).summary.contains("its entry has expired"));
}

#[test]
fn jobs_that_only_read_leave_their_runs_for_a_last_one() {
    let host = Host::new();
    let checkout = host.checkout("main");
    let last = host.job(&checkout, "main", 0);
    assert!(last.run("packaging/action/push", &[]).log.contains("No job has left a run"));
    for (variant, unlucky, code) in [("ubuntu-latest", 3, 1), ("macos-latest", 0, 0)] {
        let mut with = inputs_in(1);
        with.iter_mut().for_each(|(_, value)| *value = value.replace("${{ matrix.os }}", variant));
        host.test("main", unlucky, &with, code);
    }
    assert_eq!(host.reports_in_history(), 0);

    let config = checkout.read(".git/config");
    let refusing = "[remote \"origin\"]\nreceivepack = \"echo Permission denied >&2; false\"\n";
    checkout.write(".git/config", config.clone() + refusing);
    assert_eq!(last.run("packaging/action/push", &[]).code, 2);
    // The same refusal is only a warning for a job that runs the tests.
    let of_a_fork = last.run(ACTION, &inputs_in(0));
    assert!(of_a_fork.code == 0 && of_a_fork.log.contains("::warning"), "{}", of_a_fork.log);

    let end = host.job(&host.checkout("main"), "main", 0).run("packaging/action/push", &[]);
    assert_eq!((end.code, host.reports_in_history()), (0, 2.into()), "{}", end.log);
}

#[test]
fn it_fetches_what_it_needs_to_keep_a_new_flaky_test_out() {
    let host = Host::new();
    (0..3).for_each(|number| host.push("main", "notes.txt", &number.to_string()));
    let new_test = "import os\ndef test_new():\n    ran = os.path.exists('../ran')\n    open('../ran', 'w').close()\n    assert not ran\n";
    host.push("feature", "api/test_new.py", new_test);
    (3..6).for_each(|number| host.push("feature", "notes.txt", &number.to_string()));
    let with = inputs(&[
        ("run", "A=1 pytest \\\n -k 'new or other'\n"),
        ("repeat-new", "1"),
        ("working-directory", "api"),
    ]);
    let end = host.test("feature", 0, &with, 1);
    assert!(end.summary.contains("This change adds or edits the test."), "{}", end.summary);
    assert!(end.log.contains("::error file=api/test_new.py,line=2,"), "{}", end.log);
}

#[test]
fn an_input_that_it_cannot_use_is_refused_before_anything_runs() {
    let host = Host::new();
    for with in [
        ("run", "touch ../ran && pytest"),
        ("run", "touch ../ran\npytest"),
        ("run", ""),
        ("share", "yes"),
    ] {
        let checkout = host.checkout("main");
        let end =
            host.job(&checkout, "main", 0).run(ACTION, &inputs(&[("run", "touch ../ran"), with]));
        assert!(
            end.code == 2 && end.log.contains(&format!("The input '{}'", with.0)),
            "{}",
            end.log
        );
        assert!(!checkout.root.with_file_name("ran").exists());
    }
}

#[test]
fn it_installs_the_release_that_has_its_version() {
    let (host, server) = (Host::new(), Project::in_folder("server"));
    let version = env!("CARGO_PKG_VERSION");
    let (name, release) = (
        format!("flakesight-{version}-linux-x64"),
        format!("owner/flakesight/releases/download/v{version}"),
    );
    let program = env!("CARGO_BIN_EXE_flakesight");
    let publish = format!(
        "mkdir -p {release} && cd {release} && mkdir {name} && ln -s '{program}' {name} \
         && tar -czf {name}.tar.gz {name} && sha256sum {name}.tar.gz > SHA256SUMS"
    );
    assert_eq!(
        Done::from(Command::new("sh").args(["-c", &publish]).current_dir(&server.root)).code,
        0
    );
    let checkout = host.checkout("main");
    let mut job = Job { has_flakesight: false, ..host.job(&checkout, "main", 0) };
    job.variables.push(("GITHUB_SERVER_URL", format!("file://{}", server.root.display())));
    let end = job.run(ACTION, &inputs_in(0));
    assert!(end.code == 0 && end.summary.contains("Passed: 3 tests"), "{}", end.log);

    server.write(format!("{release}/{name}.tar.gz"), "another file");
    assert!(job.run(ACTION, &inputs_in(0)).log.contains("does not have the checksum"));
}

#[test]
fn the_commands_for_gitlab_share_a_run_that_has_failed() {
    let host = Host::new();
    let (checkout, example) = (host.checkout("main"), parse(&examples()[2]));
    // The address with the token leads to our own remote.
    checkout.git(&format!(
        "config url.{}.insteadOf https://oauth2:token@gitlab.invalid/shop.git",
        host.team.url()
    ));
    let variables = [
        ("GITLAB_CI", "true"),
        ("CI_COMMIT_SHA", "abc"),
        ("CI_SERVER_HOST", "gitlab.invalid"),
        ("CI_PROJECT_PATH", "shop"),
        ("FLAKESIGHT_TOKEN", "token"),
        ("UNLUCKY", "3"),
    ];
    let variables = variables.map(|(name, value)| (name, value.to_owned())).into();
    let job = Job { variables, ..host.job(&checkout, "main", 0) };
    let codes = ["script", "after_script"].map(|part| {
        let lines = example["test"][part].as_vec().unwrap().iter().map(|it| it.as_str().unwrap());
        Done::from(&mut job.shell(&Vec::from_iter(lines).join("\n"), "")).code
    });
    assert_eq!((codes, host.reports_in_history()), ([1, 0], 1.into()));
    assert!(checkout.read("summary.md").contains("test_shop::test_flaky"));
}

/// actionlint reads the inputs of an action only if it lies in the same repository.
#[test]
fn the_actions_and_the_manual_s_workflows_pass_actionlint() {
    let project = Project::in_folder("shop");
    for path in ["packaging/action/action.yml", "packaging/action/push/action.yml"] {
        project.write(path, std::fs::read(repository().join(path)).unwrap());
    }
    for (number, example) in examples()[..2].iter().enumerate() {
        let local = example.replace("OWNER/flakesight/", "./").replace("@v1", "");
        project.write(format!(".github/workflows/{number}.yml"), local);
    }
    let done = Done::from(Command::new("actionlint").current_dir(&project.root));
    assert_eq!(done.code, 0, "{}{}", done.stdout, done.stderr);
}
