use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::{FAIL, PASS, RETRIED, SOURCE, items, report, seconds_ago, text};

pub struct Project {
    pub root: PathBuf,
    /// A program and its arguments, through which the binary is started.
    pub launcher: Vec<String>,
    folder: tempfile::TempDir,
}

pub struct Done {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(path)
}

impl Project {
    /// Every test runs in a folder whose name needs escaping in a URI and in a glob.
    pub fn empty() -> Self {
        Self::in_folder("my [shop] é")
    }

    pub fn in_folder(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap().join(name);
        fs::create_dir_all(root.join(".git")).unwrap();
        Self { root, launcher: Vec::new(), folder }
    }

    pub fn with_source() -> Self {
        let project = Self::empty();
        project.write_earlier("test_m.py", SOURCE, 3600);
        project
    }

    pub fn copy_of(name: &str) -> Self {
        let project = Self::empty();
        project.add_copy_of(name);
        project
    }

    pub fn add_copy_of(&self, name: &str) {
        let from = fixture(name);
        for entry in
            ignore::WalkBuilder::new(&from).standard_filters(false).build().map(Result::unwrap)
        {
            // Trying the sample leaves a history in it.
            if entry.path().is_file() && !entry.path().parent().unwrap().ends_with(".flakesight") {
                let path = entry.path().strip_prefix(&from).unwrap().to_str().unwrap();
                self.write(path.trim_end_matches(".fixture"), fs::read(entry.path()).unwrap());
            }
        }
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// As if the file had been saved that many seconds ago.
    pub fn write_earlier(&self, path: &str, content: &str, seconds: i64) {
        self.write(path, content);
        let file = fs::File::options().write(true).open(self.root.join(path)).unwrap();
        file.set_modified(seconds_ago(seconds).try_into().unwrap()).unwrap();
    }

    pub fn remove(&self, path: &str) {
        let path = self.root.join(path);
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }.unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Every file and folder, with its time and its bytes.
    pub fn state(&self) -> Vec<(PathBuf, std::time::SystemTime, Vec<u8>)> {
        let mut walk = ignore::WalkBuilder::new(&self.root);
        let paths = walk.standard_filters(false).sort_by_file_path(Path::cmp).build();
        let describe = |path: PathBuf| {
            (
                path.clone(),
                path.metadata().unwrap().modified().unwrap(),
                fs::read(path).unwrap_or_default(),
            )
        };
        paths.map(|entry| describe(entry.unwrap().into_path())).collect()
    }

    /// One report a run in `reports`, in which `test_a` did as the signs say: `p`, `f` or `r` for a retry.
    pub fn with_runs(signs: &str) -> Self {
        let project = Self::with_source();
        project.write(".git/config", "[user]\n\tname = dev\n");
        project.add_runs(0, signs);
        project
    }

    pub fn add_runs(&self, first: u32, signs: &str) {
        for (minute, sign) in (first..).zip(signs.chars()) {
            let result = [PASS, FAIL, RETRIED]["pfr".find(sign).unwrap()];
            self.write(format!("reports/{minute}.xml"), report(minute, result, PASS));
        }
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let launcher = self.launcher.iter().map(String::as_str);
        let mut words = launcher.chain([env!("CARGO_BIN_EXE_flakesight")]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words).args(arguments).current_dir(&self.root);
        let is_of_ci = |name: &str| {
            ["GITHUB_", "GITLAB_", "CI_", "BUILDKITE", "CIRCLE", "JENKINS_", "CLICOLOR"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        for (name, _) in std::env::vars_os().filter(|(name, _)| is_of_ci(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        command.env_remove("CI").envs(self.git_variables());
        // A server that a test kills leaves its temporary files.
        command.env("TMPDIR", self.folder.path()).env("XDG_STATE_HOME", self.state_folder());
        command
    }

    /// The user's, outside the project.
    pub fn state_folder(&self) -> PathBuf {
        self.folder.path().join("state")
    }

    /// Keeps the machine's settings for git out. The user's are in `../config`.
    pub fn git_variables(&self) -> [(&str, PathBuf); 3] {
        let config = self.folder.path().join("config");
        [
            ("GIT_CONFIG_SYSTEM", config.join("system")),
            ("GIT_CONFIG_GLOBAL", config.join("user")),
            ("XDG_CONFIG_HOME", config),
        ]
    }

    /// Runs the binary with the words of `line`.
    pub fn run(&self, line: &str) -> Done {
        Done::from(&mut self.command(&line.split(' ').collect::<Vec<_>>()))
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        let done = self.run(&format!("{line} --format json"));
        serde_json::from_str(&done.stdout)
            .unwrap_or_else(|_| panic!("exit {}: {}", done.code, done.stderr))
    }

    /// What `check` finds, as `path:line severity code`.
    #[track_caller]
    pub fn check(&self, flags: &str) -> Vec<String> {
        let show = |one: &Value| {
            format!(
                "{}:{} {} {}",
                text(&one["path"]),
                one["line"],
                text(&one["severity"]),
                text(&one["code"])
            )
        };
        items(&self.json(format!("check {flags}").trim())["diagnostics"]).map(show).collect()
    }

    /// Runs the binary, which must succeed.
    #[track_caller]
    pub fn must(&self, line: &str) -> String {
        let done = self.run(line);
        assert_eq!(done.code, 0, "{line}: {}", done.stderr);
        done.stdout
    }

    /// What `tests` says of `test_a`, as in `flaky 1/2`: its verdict, failed runs and runs.
    #[track_caller]
    pub fn verdict(&self) -> String {
        let listed = self.json("tests test_a");
        let show = |test: &Value| {
            format!(
                "{} {}/{}",
                text(&test["verdict"]),
                test["rate"]["failed"],
                test["rate"]["runs"]
            )
        };
        items(&listed["tests"]).map(show).collect::<Vec<_>>().join(", ")
    }

    /// The reports that `tests` lists, as `path status`.
    #[track_caller]
    pub fn reports(&self, flags: &str) -> Vec<String> {
        let show = |one: &Value| format!("{} {}", text(&one["path"]), text(&one["status"]));
        items(&self.json(format!("tests {flags}").trim())["reports"]).map(show).collect()
    }
}

impl From<&mut Command> for Done {
    fn from(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }
}

impl Done {
    #[track_caller]
    pub fn assert_refused(&self, words: &[&str]) {
        assert_eq!((self.code, &*self.stdout), (2, ""), "{}", self.stderr);
        assert!(words.iter().all(|word| self.stderr.contains(word)), "{}", self.stderr);
    }
}
