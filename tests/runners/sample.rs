//! A small project whose tests do what a test of ours tells them to.
//!
//! Each of its tests calls `attempt(label)`, which adds a byte to the file `label` in a folder outside the
//! project. It then reads `label.N` for its Nth attempt, or else `label.always`. If that says `fail` it
//! fails, on `crash` it kills its process, and on `hang` it starts a child process and waits for ever.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{Done, Project, items, text};

/// Each with its path and its text.
pub type Files = Vec<(&'static str, String)>;

pub struct Sample {
    /// With the tests `adds`, `connects` and `totals`, which run in that order.
    pub files: Files,
    pub command: &'static str,
    /// Where the editor marks `connects`.
    pub test_file: &'static str,
    /// A command that leaves a JUnit report in the project, with the files that it needs, and that report.
    pub junit: Option<(&'static str, Files, &'static str)>,
    /// Tests with awkward names, labelled `odd0` and so on, and similar ones labelled `bystander`.
    pub odd_names: (Files, usize),
    pub build_error: Files,
    pub outside_error: Files,
    /// A command that stops at the first failure, with the files that it needs.
    pub bail_out: Option<(&'static str, Files)>,
    /// With a new test that is labelled `fresh`.
    pub new_test: Files,
    /// Whether it can run one test without the others in its group.
    pub selects_exactly: bool,
    /// How many repeats a test can afford.
    pub repeats: usize,
    /// Part of what `run` says was running when `connects` hangs.
    pub hanging_name: &'static str,
    /// What the runner prints once it knows that `connects` has begun, if `run` learns that from its output.
    pub announcement: &'static str,
}

pub struct Trial {
    pub project: Project,
    attempts: PathBuf,
}

impl Default for Sample {
    fn default() -> Self {
        let (files, odd_names, build_error, outside_error, new_test) = Default::default();
        Self {
            files,
            command: "",
            test_file: "",
            junit: None,
            odd_names,
            build_error,
            outside_error,
            bail_out: None,
            new_test,
            selects_exactly: true,
            repeats: 20,
            hanging_name: "onnects",
            announcement: "",
        }
    }
}

pub fn files<const N: usize>(all: [(&'static str, &str); N]) -> Files {
    all.map(|(path, text)| (path, text.to_owned())).into()
}

impl Sample {
    pub fn start(&self) -> Trial {
        Trial::with(|project| self.files.iter().for_each(|(path, text)| project.write(path, text)))
    }
}

impl Trial {
    pub fn copy_of(fixture: &str) -> Self {
        Self::with(|project| project.add_copy_of(fixture))
    }

    fn with(add_files: impl FnOnce(&Project)) -> Self {
        // pytest refuses a folder with brackets in its name.
        let project = Project::in_folder("my shop");
        let attempts = project.root.with_file_name("attempts");
        fs::create_dir(&attempts).unwrap();
        add_files(&project);
        if project.root.join("package.json").exists() {
            let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/runners/node_modules");
            let modules = std::env::var_os("TEST_NODE_MODULES").map_or(own, PathBuf::from);
            assert!(modules.is_dir(), "{} is missing; .ci/runners installs it", modules.display());
            std::os::unix::fs::symlink(modules, project.root.join("node_modules")).unwrap();
        }
        let ignored = "node_modules __pycache__ .pytest_cache target Cargo.lock build .gradle test-results .phpunit.*";
        project.write(".gitignore", ignored.replace(' ', "\n"));
        project.git("init --quiet --initial-branch main");
        let trial = Self { project, attempts };
        trial.commit();
        trial
    }

    pub fn restore_tracked(&self) {
        self.project.git("checkout --quiet -- .");
    }

    /// Also removes what the tests have left.
    pub fn restore(&self) {
        self.restore_tracked();
        self.project.git("clean -d --force --quiet");
    }

    pub fn write(&self, files: &Files) {
        files.iter().for_each(|(path, text)| self.project.write(path, text));
    }

    pub fn commit(&self) {
        self.project.git("add --all");
        self.project.git("commit --allow-empty --message change");
    }

    /// `which` is an attempt's number, or `always`.
    pub fn script(&self, label: &str, which: impl ToString, action: &str) {
        fs::write(self.attempts.join(format!("{label}.{}", which.to_string())), action).unwrap();
    }

    /// Forgets the attempts so far, and all that was scripted.
    pub fn reset(&self) {
        fs::remove_dir_all(&self.attempts).unwrap();
        fs::create_dir(&self.attempts).unwrap();
    }

    pub fn attempts(&self, label: &str) -> usize {
        fs::read(self.attempts.join(label)).map_or(0, |bytes| bytes.len())
    }

    pub fn prepare<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        for name in [
            "CI",
            "CARGO_TARGET_DIR",
            "RUST_BACKTRACE",
            "RUST_TEST_THREADS",
            "GITHUB_ACTIONS",
            "PYTHONHASHSEED",
        ] {
            command.env_remove(name);
        }
        // Python takes an edit within a second for the file that it has compiled already.
        command.envs([("PYTHONDONTWRITEBYTECODE", "1"), ("LC_ALL", "C.UTF-8"), ("NO_COLOR", "1")]);
        // A line that reproduces a failure may call flakesight by name.
        let ours = Path::new(env!("CARGO_BIN_EXE_flakesight")).parent().unwrap().display();
        command.env("PATH", format!("{ours}:{}", std::env::var("PATH").unwrap())).env("TZ", "UTC");
        command.env("ATTEMPTS", &self.attempts).current_dir(&self.project.root).stdin(Stdio::null())
    }

    pub fn command(&self, flags: &str, runner: &str) -> Command {
        // A runner that hangs by mistake then fails its test, with its output.
        let limit = if flags.contains("--timeout") { "" } else { "--timeout 3m" };
        let words = shlex::split(&format!("run {limit} {flags} -- {runner}")).unwrap();
        self.flakesight(&Vec::from_iter(words.iter().map(String::as_str)))
    }

    pub fn flakesight(&self, arguments: &[&str]) -> Command {
        let mut command = self.project.command(arguments);
        self.prepare(&mut command);
        command
    }

    pub fn call(&self, arguments: &[&str]) -> Done {
        Done::from(&mut self.flakesight(arguments))
    }

    /// Gives its JSON.
    #[track_caller]
    pub fn investigate(&self, test: &str, runner: &str, code: i32) -> serde_json::Value {
        let ours = ["investigate", test, "--format", "json", "--"];
        let done = self.call(&Vec::from_iter(ours.into_iter().chain(runner.split(' '))));
        assert_eq!(done.code, code, "{test}: {}{}", done.stdout, done.stderr);
        serde_json::from_str(&done.stdout).unwrap()
    }

    #[track_caller]
    pub fn run(&self, flags: &str, runner: &str, code: i32) -> Done {
        let done = Done::from(&mut self.command(flags, runner));
        assert_eq!(done.code, code, "run {flags} -- {runner}\n{}\n{}", done.stdout, done.stderr);
        done
    }

    /// Without flakesight.
    pub fn run_plainly(&self, runner: &str) -> Done {
        let words = shlex::split(runner).unwrap();
        Done::from(self.prepare(Command::new(&words[0]).args(&words[1..])))
    }

    /// Each test with `name` in its id, as in `flaky 1/2`: its verdict, failed runs and runs.
    #[track_caller]
    pub fn verdicts(&self, name: &str) -> Vec<String> {
        let listed = self.project.json(&format!("tests {name}"));
        let has_name =
            |test: &&serde_json::Value| text(&test["testId"]).to_lowercase().contains(name);
        let show = |test: &serde_json::Value| {
            format!(
                "{} {}/{}",
                text(&test["verdict"]),
                test["rate"]["failed"],
                test["rate"]["runs"]
            )
        };
        items(&listed["tests"]).filter(has_name).map(show).collect()
    }

    /// Makes `connects` fail, and gives it an entry.
    pub fn quarantine(&self, runner: &str) {
        self.script("connects", "always", "fail");
        self.run("", runner, 1);
        self.add_entry("");
        self.run("", runner, 0);
    }

    pub fn add_entry(&self, flags: &str) {
        let test = self.definition_of("connects");
        self.project.must(format!("register add {test} --owner @dev {flags}").trim());
    }

    /// As `FILE:LINE`.
    pub fn definition_of(&self, name: &str) -> String {
        let at = &self.project.json(&format!("tests {name}"))["tests"][0]["location"];
        format!("{}:{}", text(&at["path"]), at["line"])
    }

    /// Returns once `connects` hangs, and any reporter of ours has said that it began.
    pub fn start_hanging(&self, runner: &str, announcement: &str) -> Child {
        self.script("connects", "always", "hang");
        let mut command = self.command("", runner);
        let output = self.attempts.join("output");
        command.stdout(fs::File::create(&output).unwrap()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let has_printed =
            || String::from_utf8_lossy(&fs::read(&output).unwrap()).contains(announcement);
        let has_told = |folder: &PathBuf| {
            let events = fs::read_to_string(folder.join("events.jsonl"));
            events.ok().is_none_or(|events| events.contains("onnects"))
        };
        wait_until(|| {
            assert!(child.try_wait().unwrap().is_none(), "it has ended without hanging");
            self.is_hanging() && has_printed() && self.scratch_folders().iter().all(has_told)
        });
        child
    }

    pub fn is_hanging(&self) -> bool {
        self.attempts.join("hanging").exists()
    }

    pub fn scratch_folders(&self) -> Vec<PathBuf> {
        let beside =
            fs::read_dir(self.attempts.parent().unwrap()).unwrap().map(|it| it.unwrap().path());
        beside
            .filter(|path| path.file_name().unwrap().to_string_lossy().starts_with("flakesight-"))
            .collect()
    }

    /// The command lines of those that have this trial's variable.
    pub fn processes(&self) -> Vec<String> {
        let mark = format!("ATTEMPTS={}\0", self.attempts.display());
        let read = |path: PathBuf| {
            String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
        };
        let all = fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().path());
        all.filter(|it| read(it.join("environ")).contains(&mark))
            .map(|it| read(it.join("cmdline")))
            .collect()
    }
}

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "it did not happen in time");
        std::thread::park_timeout(Duration::from_millis(10));
    }
}
