//! `--version`, `--help` and shell completions.

use crate::support::*;

/// The help of each command that has none below it, with the command's words.
fn helps(project: &Project, command: &str) -> Vec<(String, String)> {
    let help = project.must(format!("{command} --help").trim());
    let Some((_, listed)) = help.split_once("Commands:\n") else {
        return vec![(command.trim().to_owned(), help)];
    };
    let lines = listed.lines().take_while(|line| !line.is_empty());
    let names = lines.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let inner = names.filter(|name| !["", "help"].contains(name));
    inner.flat_map(|name| helps(project, &format!("{command} {name}"))).collect()
}

/// One in which every example makes sense.
fn shop() -> Project {
    let project = Project::empty();
    project.write(".git/config", "[user]\nname = dev\n");
    project.write("tests/test_cart.py", "def test_total():\n    pass\n");
    let run = |minute, name| {
        let case =
            format!("<testcase classname='tests.test_cart' name='{name}'>{RETRIED}</testcase>");
        format!("<testsuite name='s' timestamp='2020-01-01T0{minute}:00:00Z'>{case}</testsuite>")
    };
    project.write("reports/1.xml", run(1, "test_sum"));
    project.write("reports/2.xml", run(2, "test_total"));
    project.write("junit.xml", run(3, "test_total"));
    project
}

#[test]
fn the_version_is_the_crate_s() {
    let expected = format!("flakesight {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(Project::empty().must("--version"), expected);
}

#[test]
fn every_command_has_examples_that_work() {
    let mut all = helps(&Project::empty(), "");
    assert!(all.len() > 20);
    all.push((String::new(), Project::empty().must("--help")));
    for (command, help) in all {
        let (_, examples) = help.split_once("Examples:\n").expect(&command);
        for example in examples.lines().take_while(|line| !line.is_empty()).skip(1).step_by(2) {
            let line = example.split('>').next().unwrap().replace("$?", "0");
            let words = shlex::split(&line).unwrap();
            let (project, team) = (shop(), (words[1] == "sync").then(Team::new));
            if let Some(team) = &team {
                project.git("init --quiet");
                project.git(&format!("remote add origin {}", team.url()));
            }
            let before: &[&str] = match &*command {
                "register renew" | "register remove" | "register export" | "register validate" => {
                    &["register add test_total", "register export --output snapshot.json"]
                }
                "history import" => &["history export runs.json.gz"],
                "identity split" => &["identity merge test_sum test_total"],
                _ => &[],
            };
            before.iter().for_each(|line| drop(project.must(line)));
            let words: Vec<&str> = words[1..].iter().map(String::as_str).collect();
            if ["run", "investigate", "verify"].contains(&words[0]) {
                // The tests of each runner go on from here.
                project.write("package.json", r#"{"scripts": {"test": "jest"}}"#);
                let done = Done::from(project.command(&words).env("PATH", ""));
                let said = done.stdout + &done.stderr;
                assert!(done.code == 2 && said.contains("cannot be started"), "{line}: {said}");
                continue;
            }
            let done = Done::from(&mut project.command(&words));
            // The server has no client here, and the test is flaky.
            let expected = i32::from(command == "lsp" || line.contains("--fail-on"));
            assert_eq!(done.code, expected, "{line}: {}{}", done.stdout, done.stderr);
        }
    }
}

#[test]
fn each_shell_gets_a_script_with_the_flags() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = Project::empty().must(&format!("completions {shell}"));
        assert!(script.contains("runner-exit"), "{shell}");
    }
}

#[cfg(unix)]
#[test]
fn bash_completes_with_its_script() {
    let project = Project::empty();
    project.write("script", project.must("completions bash"));
    let typing = "source ./script; COMP_WORDS=(flakesight register ren); COMP_CWORD=2; \
        _flakesight flakesight ren register; echo \"${COMPREPLY[@]}\"";
    let mut bash = std::process::Command::new("bash");
    assert_eq!(Done::from(bash.args(["-c", typing]).current_dir(&project.root)).stdout, "renew\n");
}
