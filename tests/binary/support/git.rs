//! Real git, which reads the same settings as the binary under test.

use std::process::Command;

use super::{Done, Project};

impl Project {
    /// Runs git with the words of `line`, which must succeed.
    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        let mut command = Command::new("git");
        // A hook that runs these tests has variables that name the hook's own repository.
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().starts_with("GIT_") {
                command.env_remove(name);
            }
        }
        command.args(["-c", "user.name=dev", "-c", "user.email=dev@example.org"]);
        command.args(line.split(' ')).current_dir(&self.root).envs(self.git_variables());
        let done = Done::from(&mut command);
        assert_eq!(done.code, 0, "git {line}: {}", done.stderr);
        done.stdout
    }

    /// Commits the paths, ignored or not.
    #[track_caller]
    pub fn commit(&self, paths: &str) {
        self.git(&format!("add --force {paths}"));
        self.git("commit --message change");
    }
}
