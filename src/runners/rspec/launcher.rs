//! Starts RSpec with our listener. A variable alone loads it, so it also works behind `rake` or a script.

use super::Rspec;
use crate::runners::Runner;
use crate::runners::launch::{EventListener, Launch, Launcher, Request, Titles};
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
        // These win over the command line and over the project's own configuration.
        let mut options = format!("--require {}", shlex::try_quote(&path).unwrap_or_default());
        options.extend(request.seed.map(|seed| format!(" --order rand:{seed}")));
        let only = Vec::from_iter(request.only.into_iter().flatten().map(|test| &*test.id));
        Launch {
            variables: vec![request.extended("SPEC_OPTS", " ", &options)],
            files: vec![
                (LISTENER, include_str!("flakesight_rspec.rb").to_owned()),
                ("only.txt", only.join("\0")),
                ("options.txt", (request.variable)("SPEC_OPTS").unwrap_or_default()),
            ],
            ..Launch::new(request, EventListener { runner: self.id(), titles: Titles::Unique })
        }
    }
}
