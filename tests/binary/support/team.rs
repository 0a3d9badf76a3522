//! A bare repository with one commit, and clones of it.

use super::{Project, SOURCE};

pub const HISTORY_REF: &str = "refs/flakesight/history";

pub struct Team {
    /// Its root is the bare repository.
    pub remote: Project,
}

impl Team {
    pub fn new() -> Self {
        Self::with(|project| project.write("test_m.py", SOURCE))
    }

    /// `add_files` writes those of the first commit.
    pub fn with(add_files: impl FnOnce(&Project)) -> Self {
        let (team, first) = (Self { remote: Project::in_folder("remote.git") }, Project::empty());
        team.remote.remove(".git");
        team.remote.git("init --quiet --bare --initial-branch main");
        first.git("init --quiet --initial-branch main");
        add_files(&first);
        first.commit(".");
        first.git(&format!("push --quiet {} main", team.url()));
        team
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.remote.root.display())
    }

    /// A shallow one, as CI makes it.
    pub fn clone(&self) -> Project {
        self.clone_into(Project::empty())
    }

    pub fn clone_into(&self, project: Project) -> Project {
        project.remove(".git");
        project.git(&format!("clone --quiet --depth 1 {} .", self.url()));
        project
    }

    pub fn tip(&self) -> String {
        self.remote.git(&format!("rev-parse {HISTORY_REF}")).trim().to_owned()
    }

    /// The paths of all files that can be reached from the ref, each with git's id for it.
    pub fn files(&self) -> Vec<(String, String)> {
        let objects = self.remote.git(&format!("rev-list --objects {HISTORY_REF}"));
        let files = objects.lines().filter(|line| line.ends_with(".json"));
        let named = files.filter_map(|line| line.split_once(' '));
        named.map(|(id, path)| (path.to_owned(), id.to_owned())).collect()
    }

    /// The content of those files.
    pub fn content(&self) -> String {
        self.files().iter().map(|(_, id)| self.remote.git(&format!("cat-file blob {id}"))).collect()
    }

    /// Lets `change` edit the files of the newest commit, as anyone may who can push.
    pub fn tamper(&self, change: impl FnOnce(&Project)) {
        let project = Project::empty();
        project.git("init --quiet");
        project.git(&format!("fetch --quiet {} {HISTORY_REF}", self.url()));
        project.git("checkout --quiet FETCH_HEAD");
        change(&project);
        project.git("add --all");
        project.git("commit --quiet --message change");
        project.git(&format!("push --quiet {} HEAD:{HISTORY_REF}", self.url()));
    }
}
