//! As much of a GitHub runner as the steps of our composite actions need.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::{Captures, Regex};
use yaml_rust2::{Yaml, YamlLoader};

use crate::support::{Done, Project};

pub struct Job<'a> {
    pub checkout: &'a Project,
    /// Where the workflow run keeps its artifacts.
    pub artifacts: &'a Path,
    /// Those that GitHub sets, other than paths.
    pub variables: Vec<(&'static str, String)>,
    /// If not, the action has to install it.
    pub has_flakesight: bool,
}

pub struct JobEnd {
    /// Of the first step that failed, or else 0.
    pub code: i32,
    pub log: String,
    pub summary: String,
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn parse(yaml: &str) -> Yaml {
    YamlLoader::load_from_str(yaml).unwrap().remove(0)
}

/// The entries of a mapping, with each value as text.
pub fn entries(mapping: &Yaml) -> Vec<(String, String)> {
    let text = |value: &Yaml| match value {
        Yaml::Integer(number) => number.to_string(),
        Yaml::Boolean(switch) => switch.to_string(),
        _ => value.as_str().unwrap_or_default().to_owned(),
    };
    mapping.as_hash().into_iter().flatten().map(|(name, value)| (text(name), text(value))).collect()
}

impl Job<'_> {
    /// `action` is a folder of this repository, and `with` are its inputs.
    pub fn run(&self, action: &str, with: &[(String, String)]) -> JobEnd {
        let (folder, temporary) = (repository().join(action), tempfile::tempdir().unwrap());
        let action = parse(&fs::read_to_string(folder.join("action.yml")).unwrap());
        let mut context = BTreeMap::from([
            ("runner.temp".to_owned(), temporary.path().display().to_string()),
            ("github.action_repository".to_owned(), "owner/flakesight".to_owned()),
            ("github.event.repository.default_branch".to_owned(), "main".to_owned()),
        ]);
        for (name, _) in entries(&action["inputs"]) {
            let default = action["inputs"][&*name]["default"].as_str().unwrap_or_default();
            context.insert(format!("inputs.{name}"), default.to_owned());
        }
        for (name, value) in with {
            context
                .insert(format!("inputs.{name}"), value.clone())
                .expect("the action has that input");
        }

        let file = |name: &str| temporary.path().join(name);
        let (mut code, mut log) = (0, String::new());
        for step in action["runs"]["steps"].as_vec().unwrap() {
            if !step["if"].as_str().map_or(code == 0, |condition| holds(condition, &context)) {
                continue;
            }
            if let Some(used) = step["uses"].as_str() {
                self.move_artifacts(used, &|name| {
                    filled(step["with"][name].as_str().unwrap(), &context)
                });
                continue;
            }
            let done =
                Done::from(self.command(step, &context, &file).env("GITHUB_ACTION_PATH", &folder));
            code = if code == 0 { done.code } else { code };
            log += &(done.stdout + &done.stderr);
            let outputs = fs::read_to_string(file("GITHUB_OUTPUT")).unwrap_or_default();
            for (name, value) in outputs.lines().filter_map(|line| line.split_once('=')) {
                let id = step["id"].as_str().unwrap_or_default();
                context.insert(format!("steps.{id}.outputs.{name}"), value.to_owned());
            }
        }
        JobEnd {
            code,
            log,
            summary: fs::read_to_string(file("GITHUB_STEP_SUMMARY")).unwrap_or_default(),
        }
    }

    fn command(
        &self,
        step: &Yaml,
        context: &BTreeMap<String, String>,
        file: &dyn Fn(&str) -> PathBuf,
    ) -> Command {
        let script = step["run"].as_str().unwrap();
        assert!(!script.contains("${{"), "an input must reach a script only as a variable");
        let mut command =
            self.shell(script, &fs::read_to_string(file("GITHUB_PATH")).unwrap_or_default());
        let folder = filled(step["working-directory"].as_str().unwrap_or("."), context);
        command.current_dir(self.checkout.root.join(folder)).env("RUNNER_TEMP", file(""));
        command.envs(
            ["GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"].map(|name| (name, file(name))),
        );
        command
            .envs(entries(&step["env"]).iter().map(|(name, value)| (name, filled(value, context))));
        command
    }

    /// `added` are the lines of `GITHUB_PATH`.
    pub fn shell(&self, script: &str, added: &str) -> Command {
        let ours =
            Path::new(env!("CARGO_BIN_EXE_flakesight")).parent().filter(|_| self.has_flakesight);
        let usual = std::env::var_os("PATH").unwrap();
        let usual =
            std::env::split_paths(&usual).filter(|folder| !folder.join("flakesight").exists());
        let folders = added.lines().map(Path::new).chain(ours).map(PathBuf::from).chain(usual);

        let mut command = Command::new("bash");
        command.args(["--noprofile", "--norc", "-eo", "pipefail", "-c", script]).env_clear();
        command
            .env("PATH", std::env::join_paths(folders).unwrap())
            .envs(self.checkout.git_variables());
        command.env("XDG_STATE_HOME", self.checkout.state_folder()).env("CI", "true");
        command.envs(self.variables.iter().cloned()).current_dir(&self.checkout.root);
        command
    }

    fn move_artifacts(&self, action: &str, input: &dyn Fn(&str) -> String) {
        let path = PathBuf::from(input("path"));
        if action.starts_with("actions/upload-artifact@") {
            let folder = self.artifacts.join(input("name"));
            fs::create_dir(&folder).expect("no two artifacts have one name");
            fs::copy(&path, folder.join(path.file_name().unwrap())).unwrap();
            return;
        }
        assert!(action.starts_with("actions/download-artifact@"));
        let pattern = globset::Glob::new(&input("pattern")).unwrap().compile_matcher();
        let artifacts = fs::read_dir(self.artifacts).unwrap().flatten();
        for artifact in artifacts.filter(|one| pattern.is_match(one.file_name())) {
            fs::create_dir_all(&path).unwrap();
            for file in fs::read_dir(artifact.path()).unwrap().flatten() {
                fs::copy(file.path(), path.join(file.file_name())).unwrap();
            }
        }
    }
}

fn filled(text: &str, context: &BTreeMap<String, String>) -> String {
    let expression = Regex::new(r"\$\{\{ (\S+) \}\}").unwrap();
    expression.replace_all(text, |found: &Captures| context[&found[1]].clone()).into_owned()
}

/// Our actions have one form of condition.
fn holds(condition: &str, context: &BTreeMap<String, String>) -> bool {
    let form = Regex::new(r"^\$\{\{ !cancelled\(\) && (\S+) == '(\w+)' \}\}$").unwrap();
    let found = form.captures(condition).expect(condition);
    context[&found[1]] == found[2]
}
