//! Recognises the runner in a command, also behind `uv run`, `npx`, `npm test` and the like.

use std::cell::Cell;

use super::RUNNERS;
use super::launch::{Launcher, flag_value};
use super::project::ProjectFolder;
use crate::model::pattern;

/// Programs that run another command, which follows their own flags.
const WRAPPERS: &[&str] = &[
    "bundle exec",
    "bunx",
    "c8",
    "conda run",
    "coverage run",
    "cross-env",
    "dotenv",
    "env",
    "hatch run",
    "nice",
    "node",
    "npx",
    "nyc",
    "pdm run",
    "php",
    "pipenv run",
    "pixi run",
    "pnpx",
    "poetry run",
    "python",
    "ruby",
    "sh",
    "time",
    "uv run",
    "uvx",
    "xvfb-run",
];

/// Flags of wrappers whose value is never the command, although it may be the name of a runner, as in
/// `uv run --with pytest tox`.
const FLAGS_WITH_NAMES: &[&str] = &[
    "--dir",
    "--extra",
    "--filter",
    "--from",
    "--group",
    "--name",
    "--package",
    "--prefix",
    "--with",
    "--workspace",
    "--cwd",
    "-C",
    "-n",
    "-p",
    "-w",
];

/// The flags of npm, pnpm and Yarn that name the package whose script is meant.
const FOLDER_FLAGS: &[&str] = &["--cwd", "--dir", "--prefix", "--workspace", "-C", "-w"];

/// The search stops at this depth, because scripts can call each other in a circle.
const MOST_NESTED_SCRIPTS: usize = 8;

/// The search gives up after looking for a runner at this many places. A word after a wrapper's flag may
/// be a value or the command, so the ways to read a command multiply with each wrapper in it.
const MOST_PLACES_TRIED: usize = 200;

/// Gives a file by its path from the folder in which the command is run.
type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A command that runs tests, split at the place where arguments for its runner can be added.
#[derive(Default)]
pub struct TestCommand {
    /// None if the runner is not known.
    pub launcher: Option<&'static dyn Launcher>,
    /// The program, and the words up to the runner's own arguments.
    pub head: Vec<String>,
    /// How many `--` must come before the runner's arguments. Each npm on the way to the runner
    /// consumes one.
    separators: usize,
    /// The runner's own arguments, as typed.
    pub arguments: Vec<String>,
    /// The words of the head, and of the scripts that it leads through.
    pub earlier_words: Vec<String>,
    /// The environment variables that a leading `env` sets.
    pub variables: Vec<(String, String)>,
    /// Where the runner starts, if a flag leads to another package. It ends in a slash.
    pub folder: String,
}

/// The runners that can be started.
pub fn launchers() -> impl Iterator<Item = &'static dyn Launcher> {
    RUNNERS.iter().filter_map(|runner| runner.launcher())
}

/// Gives `npm test`, or the same for the folder's package manager, if the `test` script starts
/// `runner`. Otherwise it gives `direct`.
pub fn script_or(runner: &dyn Launcher, folder: &ProjectFolder, direct: &str) -> String {
    let words = [folder.package_manager(), "test"].map(str::to_owned);
    let found = TestCommand::parse(&words, None, &|name| folder.text_of(name)).launcher;
    if found.is_some_and(|found| found.id() == runner.id()) {
        words.join(" ")
    } else {
        direct.to_owned()
    }
}

impl TestCommand {
    /// `given` is the runner, if the user has named it.
    pub fn parse(words: &[String], given: Option<&'static dyn Launcher>, read: ReadFile) -> Self {
        // A leading `env A=1` is taken off, and we set its variables ourselves. Otherwise `env` would
        // overwrite what we add to them.
        let is_env = words.first().is_some_and(|word| word == "env");
        let after_env =
            words.iter().skip(1).take_while(|word| is_env && is_assignment(word)).count();
        let start = if after_env > 0 && after_env + 1 < words.len() { after_env + 1 } else { 0 };
        let (assignments, words) = words.split_at(start);
        let variables = assignments.iter().filter_map(|word| word.split_once('='));

        let search = RunnerSearch { given, read, tries_left: Cell::new(MOST_PLACES_TRIED) };
        let found = search.find(words, "", 0).unwrap_or_else(|| Self {
            launcher: given,
            head: words.to_vec(),
            separators: usize::from(given.is_some() && is_npm_without_separator(words)),
            earlier_words: words.to_vec(),
            ..Self::default()
        });
        Self { variables: variables.map(|(a, b)| (a.to_owned(), b.to_owned())).collect(), ..found }
    }

    /// The values of the flags that name a report to write, such as `--outputFile=report.json`.
    pub fn output_files(&self) -> impl Iterator<Item = &str> {
        pattern!(
            FLAG = r"^(?:-o|--out|(?:--)?(?:output(?:File[\w.]*)?|mochaFile)|--html|--junit-?xml|--log-junit|--\w+-report(?:er)?-(?:file|destination))$"
        );
        let words = Vec::from_iter(
            self.earlier_words.iter().chain(&self.arguments).flat_map(|it| it.splitn(2, '=')),
        );
        (1..words.len()).filter_map(move |at| FLAG.is_match(words[at - 1]).then_some(words[at]))
    }

    /// The whole command, with `arguments` in place of those that were typed.
    pub fn with_arguments(&self, arguments: &[String]) -> Vec<String> {
        let separators = if arguments.is_empty() { 0 } else { self.separators };
        [&self.head[..], &vec!["--".to_owned(); separators], arguments].concat()
    }
}

struct RunnerSearch<'a> {
    given: Option<&'static dyn Launcher>,
    read: ReadFile<'a>,
    tries_left: Cell<usize>,
}

impl RunnerSearch<'_> {
    /// Looks for a runner at the start of `words`.
    fn find(&self, words: &[String], folder: &str, depth: usize) -> Option<TestCommand> {
        self.tries_left.set(self.tries_left.get().checked_sub(1)?);
        let program = bare_name(words.first()?);
        let names: Vec<&str> =
            [program].into_iter().chain(words[1..].iter().map(|it| &**it)).collect();
        let is_meant = |one: &&dyn Launcher| self.given.is_none_or(|given| given.id() == one.id());
        let mut candidates = launchers().filter(is_meant);
        if let Some((launcher, length)) =
            candidates.find_map(|it| Some((it, it.recognise(&names)?)))
        {
            let (head, arguments) = (words[..length].to_vec(), words[length..].to_vec());
            let (launcher, earlier_words, folder) = (Some(launcher), head.clone(), folder.into());
            return Some(TestCommand {
                launcher,
                head,
                arguments,
                earlier_words,
                folder,
                ..Default::default()
            });
        }
        if ["npm", "pnpm", "yarn", "bun"].contains(&program) {
            return self.find_behind_package_manager(words, folder, depth);
        }
        let mut wrappers = WRAPPERS.iter().map(|name| Vec::from_iter(name.split(' ')));
        let length = wrappers.find(|wrapper| names.starts_with(wrapper))?.len();
        self.find_after(words, length, folder, depth)
    }

    /// Looks for a runner after the flags of a wrapper that has `length` words.
    fn find_after(
        &self,
        words: &[String],
        length: usize,
        folder: &str,
        depth: usize,
    ) -> Option<TestCommand> {
        let (at, mut found) = operands(words, length)
            .find_map(|at| Some((at, self.find(&words[at..], folder, depth)?)))?;
        found.head.splice(..0, words[..at].iter().cloned());
        found.earlier_words.splice(..0, words[..at].iter().cloned());
        Some(found)
    }

    fn find_behind_package_manager(
        &self,
        words: &[String],
        folder: &str,
        depth: usize,
    ) -> Option<TestCommand> {
        let manager = bare_name(&words[0]);
        let separator = words.iter().position(|word| word == "--").filter(|_| manager == "npm");
        let own_words = words[..separator.unwrap_or(words.len())].iter().map(String::as_str);
        let folder = match flag_value(&Vec::from_iter(own_words), FOLDER_FLAGS) {
            Some(inner) => &format!("{folder}{}/", inner.trim_end_matches('/')),
            None => folder,
        };
        operands(words, 1).find_map(|at| {
            let is_run = ["run", "run-script"].contains(&&*words[at]);
            let name = if is_run { operands(words, at + 1).next()? } else { at };
            // `bun test` is a runner of its own.
            let script = Some(&*words[name]).filter(|_| is_run || manager != "bun");
            let script = script.map(|name| if name == "t" && !is_run { "test" } else { name });
            let Some(script) = script.and_then(|name| self.script(folder, name)) else {
                let is_exec = ["exec", "dlx", "x"].contains(&&*words[name]);
                let mut found =
                    self.find_after(words, name + usize::from(is_exec), folder, depth)?;
                found.separators += usize::from(is_npm_without_separator(&found.head));
                return Some(found);
            };
            let inner = self.find_in_script(&script, folder, depth)?;
            let end = if manager == "npm" {
                separator.map_or(words.len(), |at| at + 1)
            } else {
                name + 1
            };
            let (head, arguments) = (words[..end].to_vec(), words[end..].to_vec());
            Some(TestCommand {
                separators: inner.separators + usize::from(is_npm_without_separator(&head)),
                earlier_words: [head.clone(), inner.earlier_words, inner.arguments].concat(),
                head,
                arguments,
                ..inner
            })
        })
    }

    fn script(&self, folder: &str, name: &str) -> Option<String> {
        let text = (self.read)(&format!("{folder}package.json"))?;
        let package: serde_json::Value = serde_json::from_str(&text).ok()?;
        package["scripts"][name].as_str().map(str::to_owned)
    }

    /// A package manager adds arguments at a script's end, so they reach only its last command.
    fn find_in_script(&self, script: &str, folder: &str, depth: usize) -> Option<TestCommand> {
        let words = shlex::split(script).filter(|_| depth < MOST_NESTED_SCRIPTS)?;
        let ends_command =
            |word: &String| ["&&", "||", "|", "&"].contains(&&**word) || word.ends_with(';');
        let last = words.rsplit(ends_command).next()?;
        let start = last.iter().take_while(|word| is_assignment(word)).count();
        self.find(&last[start..], folder, depth + 1)
    }
}

/// The places from `start` on at which a wrapper's command may begin. We do not know which of its flags
/// take a value, so a word after a flag may be either the command or a value. It is one such place, and
/// the search goes on after it.
fn operands(words: &[String], start: usize) -> impl Iterator<Item = usize> {
    let is_flag = |word: &str| word.starts_with('-') || is_assignment(word);
    let may_be_value = move |at: usize| {
        at > start
            && words[at - 1].starts_with('-')
            && !words[at - 1].contains('=')
            && words[at - 1] != "--"
    };
    let places = (start..words.len()).filter(move |&at| !is_flag(&words[at]));
    let last = places.clone().find(|&at| !may_be_value(at)).unwrap_or(words.len());
    places.filter(move |&at| {
        at <= last && !(at > start && FLAGS_WITH_NAMES.contains(&&*words[at - 1]))
    })
}

fn is_assignment(word: &str) -> bool {
    pattern!(ASSIGNMENT = r"^[A-Za-z_]\w*=");
    ASSIGNMENT.is_match(word)
}

fn is_npm_without_separator(words: &[String]) -> bool {
    words.first().is_some_and(|word| bare_name(word) == "npm")
        && !words.iter().any(|word| word == "--")
}

/// `jest` for `node_modules/jest/bin/jest.js`, and `python` for `.venv/bin/python3.13`.
fn bare_name(program: &str) -> &str {
    pattern!(NAME = r"([^/\\]+?)(?:@[^/\\]*|[\d.-]*\d)?(?:\.(?:exe|cmd|bat|phar|[cm]?js))?$");
    let name =
        NAME.captures(program).and_then(|found| found.get(1)).map_or(program, |it| it.as_str());
    match name {
        "py" | "pypy" => "python",
        // The pattern takes a trailing number for a version, but in `c8` it is part of the name.
        "c" if program.ends_with("c8") => "c8",
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PACKAGE: &str = r#"{"scripts": {
        "test": "eslint . && cross-env NODE_ENV=test jest --ci", "unit": "TZ=UTC c8 -r lcov mocha",
        "all": "npm run lint && npm run unit", "late": "jest && eslint .", "piped": "jest | tee log",
        "loop": "npm run loop"}}"#;

    /// Gives the runner's name, and the command with `OURS` added for it.
    fn parse(line: &str, given: Option<&str>) -> String {
        let read = |path: &str| match path {
            "package.json" => Some(PACKAGE.to_owned()),
            "web/package.json" => Some(r#"{"scripts": {"test": "vitest"}}"#.to_owned()),
            _ => None,
        };
        let given = given.and_then(|name| launchers().find(|one| one.name() == name));
        let command = TestCommand::parse(&shlex::split(line).unwrap(), given, &read);
        let Some(launcher) = command.launcher else { return "unknown".to_owned() };
        let arguments = [&["OURS".to_owned()], &command.arguments[..]].concat();
        format!("{}: {}", launcher.name(), command.with_arguments(&arguments).join(" "))
    }

    #[test]
    fn a_runner_is_found_behind_its_usual_wrappers() {
        for (line, expected) in [
            ("pytest -k cart", "pytest: pytest OURS -k cart"),
            (
                ".venv/bin/python3.13 -X dev -m pytest",
                "pytest: .venv/bin/python3.13 -X dev -m pytest OURS",
            ),
            ("uv run --with pytest pytest -x", "pytest: uv run --with pytest pytest OURS -x"),
            ("poetry run coverage run -m pytest", "pytest: poetry run coverage run -m pytest OURS"),
            ("env A=1 pytest", "pytest: pytest OURS"),
            ("npx --yes jest@30 cart", "jest: npx --yes jest@30 OURS cart"),
            (
                "node --trace-gc node_modules/jest/bin/jest.js",
                "jest: node --trace-gc node_modules/jest/bin/jest.js OURS",
            ),
            ("npm exec vitest", "vitest: npm exec vitest -- OURS"),
            ("pnpm exec vitest run", "vitest: pnpm exec vitest OURS run"),
            ("yarn mocha", "mocha: yarn mocha OURS"),
            ("bundle exec rspec spec", "rspec: bundle exec rspec OURS spec"),
            ("go test ./...", "go: go test OURS ./..."),
        ] {
            assert_eq!(parse(line, None), expected);
        }
    }

    #[test]
    fn a_script_is_followed_to_its_last_command() {
        for (line, expected) in [
            ("npm test", "jest: npm test -- OURS"),
            ("npm t -- cart", "jest: npm t -- OURS cart"),
            ("npm --silent run unit", "mocha: npm --silent run unit -- OURS"),
            ("npm run all", "mocha: npm run all -- -- OURS"),
            ("npm test --prefix web", "vitest: npm test --prefix web -- OURS"),
            ("pnpm -C web test cart", "vitest: pnpm -C web test OURS cart"),
            ("yarn run unit", "mocha: yarn run unit OURS"),
        ] {
            assert_eq!(parse(line, None), expected);
        }
    }

    #[test]
    fn a_command_that_only_mentions_a_runner_is_not_taken_for_it() {
        for line in [
            "make test",
            "tox",
            "npm run late",
            "npm run piped",
            "npm run loop",
            "npm install jest",
            "npx eslint jest",
            "uv run --with pytest tox",
            "python -m pip install pytest",
            "go build",
            "bun test",
            "npm",
            "env",
            "env A=1",
        ] {
            assert_eq!(parse(line, None), "unknown", "{line}");
        }
    }

    #[test]
    fn the_search_ends_however_many_wrappers_there_are() {
        let wrappers = "nice -a ".repeat(60);
        assert_eq!(parse(&format!("{wrappers}make"), None), "unknown");
        assert!(parse(&format!("{wrappers}pytest"), None).starts_with("pytest: "));
    }

    #[test]
    fn a_named_runner_gets_its_arguments_at_the_end_of_any_command() {
        assert_eq!(parse("./check.sh fast", Some("jest")), "jest: ./check.sh fast OURS");
        assert_eq!(parse("npm run other", Some("jest")), "jest: npm run other -- OURS");
        assert_eq!(parse("npx jest cart", Some("jest")), "jest: npx jest OURS cart");
    }
}
