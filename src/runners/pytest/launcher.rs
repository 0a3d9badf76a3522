//! Starts pytest with our plugin. It is loaded through environment variables alone, so it also works
//! behind `make` or a script.

use super::Pytest;
use crate::runners::Runner;
use crate::runners::launch::{
    Abilities, EventListener, Experimenter, Launch, Launcher, Request, SelectedTest, Titles,
};
use crate::runners::project::ProjectFolder;

impl Launcher for Pytest {
    fn recognise(&self, words: &[&str]) -> Option<usize> {
        matches!(words[0], "pytest" | "py.test").then_some(1)
    }

    fn usual_command(&self, folder: &ProjectFolder) -> String {
        let programs = if cfg!(windows) { "Scripts" } else { "bin" };
        // A lock file may be too large to read, so one in this folder is known by its name.
        let locks = ["uv.lock", "poetry.lock"];
        let nearest = folder
            .file(&locks)
            .map(str::to_owned)
            .or_else(|| folder.nearest(&[locks, [".venv/pyvenv.cfg", "venv/pyvenv.cfg"]].concat()));
        let Some(path) = nearest else { return "pytest".to_owned() };
        match path.strip_suffix("pyvenv.cfg") {
            Some(environment) => format!("{environment}{programs}/python -m pytest"),
            None if path.ends_with("uv.lock") => "uv run pytest".to_owned(),
            None => "poetry run pytest".to_owned(),
        }
    }

    fn can_shuffle(&self) -> bool {
        true
    }

    fn launch(&self, request: &Request) -> Launch {
        let separator = if cfg!(windows) { ";" } else { ":" };
        let mut launch = Launch {
            variables: vec![
                request.extended("PYTHONPATH", separator, request.scratch),
                request.extended("PYTEST_PLUGINS", ",", "flakesight_pytest"),
            ],
            files: vec![
                ("flakesight_pytest.py", include_str!("flakesight_pytest.py").to_owned()),
                // It is written as `.txt`, because the scratch folder is on `PYTHONPATH`, where a
                // `plugin.py` could hide a module of the project.
                ("plugin.txt", include_str!("plugin.py").to_owned()),
            ],
            ..Launch::new(request, EventListener { runner: self.id(), titles: Titles::Unique })
        };
        // A few tests must not replace the whole run's data from `coverage run`.
        if request.is_partial() {
            launch.variables.push(("COVERAGE_FILE", request.path_of("coverage")));
        }
        if request.experiment.is_some() {
            launch.files.push(("experiments.txt", include_str!("experiments.py").to_owned()));
        }
        launch.with_plan(request)
    }

    fn experimenter(&self) -> Option<&dyn Experimenter> {
        Some(self)
    }
}

impl Experimenter for Pytest {
    fn abilities(&self) -> Abilities {
        Abilities { waits: true, hash_seed: Some("PYTHONHASHSEED"), ..Abilities::WITH_REPORTER }
    }

    fn group_of(&self, test: &SelectedTest) -> Option<String> {
        Some(test.id.split_once("::")?.0.to_owned())
    }

    fn runner_id(&self, test: &SelectedTest, _: &str) -> String {
        test.id.clone()
    }

    fn own_arguments(&self, request: &Request) -> Vec<String> {
        let mut arguments = Vec::from_iter(request.tests().iter().map(|test| test.id.clone()));
        let is_twice = matches!(&arguments[..], [first, second] if first == second);
        arguments.extend(is_twice.then(|| "--keep-duplicates".to_owned()));
        [arguments, request.arguments_but_paths()].concat()
    }
}
