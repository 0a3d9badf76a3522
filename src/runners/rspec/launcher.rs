//! Starts RSpec with our listener. It is loaded through an environment variable alone, so it also works
//! behind `rake` or a script.

use super::Rspec;
use crate::runners::Runner;
use crate::runners::launch::{
    Abilities, EventListener, ExperimentMode, Experimenter, Launch, Launcher, Request,
    SelectedTest, Titles, without_flags,
};
use crate::runners::project::ProjectFolder;

const LISTENER: &str = "flakesight_rspec.rb";

impl Launcher for Rspec {
    fn recognise(&self, words: &[&str]) -> Option<usize> {
        (words[0] == "rspec").then_some(1)
    }

    fn usual_command(&self, folder: &ProjectFolder) -> String {
        folder.file(&["Gemfile"]).map_or("rspec", |_| "bundle exec rspec").to_owned()
    }

    fn can_shuffle(&self) -> bool {
        true
    }

    fn launch(&self, request: &Request) -> Launch {
        let path = request.path_of(LISTENER);
        // Options in `SPEC_OPTS` win over the command line and over the project's own configuration.
        let mut options = format!("--require {}", shlex::try_quote(&path).unwrap_or_default());
        options.extend(request.seed.map(|seed| format!(" --order rand:{seed}")));
        options.extend(request.experiment.map(|_| " --format progress"));
        let only = Vec::from_iter(request.tests().iter().map(|test| &*test.id));
        // The listener gets plain text files in place of `plan.json`, because it must not load Ruby's
        // JSON library.
        let experiment = match request.experiment {
            Some(ExperimentMode::List { .. }) => "list".to_owned(),
            Some(ExperimentMode::InOrder { groups, .. }) => {
                format!("in order\0{}", groups.join("\0"))
            }
            Some(ExperimentMode::AsTyped) | None => String::new(),
        };
        Launch {
            variables: vec![request.extended("SPEC_OPTS", " ", &options)],
            files: vec![
                (LISTENER, include_str!("flakesight_rspec.rb").to_owned()),
                ("only.txt", only.join("\0")),
                ("experiment.txt", experiment),
                ("options.txt", (request.variable)("SPEC_OPTS").unwrap_or_default()),
            ],
            ..Launch::new(request, EventListener { runner: self.id(), titles: Titles::Unique })
        }
    }

    fn experimenter(&self) -> Option<&dyn Experimenter> {
        Some(self)
    }
}

impl Experimenter for Rspec {
    fn abilities(&self) -> Abilities {
        Abilities::WITH_REPORTER
    }

    /// An id is a file and the example's place in it, as in `./spec/cart_spec.rb[1:2]`.
    fn group_of(&self, test: &SelectedTest) -> Option<String> {
        Some(test.id.rsplit_once('[')?.0.to_owned())
    }

    fn runner_id(&self, test: &SelectedTest, _: &str) -> String {
        test.id.clone()
    }

    fn own_arguments(&self, request: &Request) -> Vec<String> {
        let mut arguments = Vec::from_iter(request.tests().iter().map(|test| test.id.clone()));
        arguments.extend(without_flags(&request.arguments_but_paths(), &["--order", "--seed"]));
        arguments.extend((request.tests().len() > 1).then(|| "--order=defined".to_owned()));
        arguments
    }
}
