use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::{SOURCE, items, text};

pub struct Project {
    pub root: PathBuf,
    _folder: tempfile::TempDir,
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
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap().join("my [shop] é");
        fs::create_dir_all(root.join(".git")).unwrap();
        Self { root, _folder: folder }
    }

    pub fn with_source() -> Self {
        let project = Self::empty();
        project.write("test_m.py", SOURCE);
        project
    }

    pub fn copy_of(name: &str) -> Self {
        let (project, from) = (Self::empty(), fixture(name));
        for entry in
            ignore::WalkBuilder::new(&from).standard_filters(false).build().map(Result::unwrap)
        {
            if entry.path().is_file() {
                project.write(
                    entry.path().strip_prefix(&from).unwrap(),
                    fs::read(entry.path()).unwrap(),
                );
            }
        }
        project
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_flakesight"));
        command.args(arguments).current_dir(&self.root).env_remove("CLICOLOR_FORCE");
        command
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
