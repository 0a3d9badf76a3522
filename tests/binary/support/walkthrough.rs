//! Follows a page of the manual as its reader would.

use std::path::Path;
use std::process::Command;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::{Done, Project};

/// The code blocks of a page, each with its language.
pub fn code_blocks(page: &str) -> Vec<(String, String)> {
    let (mut blocks, mut is_in_block) = (Vec::<(String, String)>::new(), false);
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                blocks.push((language.into_string(), String::new()));
                is_in_block = true;
            }
            Event::Text(text) if is_in_block => blocks.last_mut().unwrap().1 += &text,
            _ => is_in_block = false,
        }
    }
    blocks
}

/// Saves each Python block under the name in its first comment, and types the commands of each console
/// block. A command must print the lines below it, in that order, where `…` stands for any text.
/// It returns the number of commands.
pub fn follow(page: &str, project: &Project) -> usize {
    let mut commands = 0;
    for (language, block) in code_blocks(page) {
        if language == "python" {
            project.write(block.lines().next().unwrap().trim_start_matches("# "), &block);
        } else if language == "console" {
            for step in format!("\n{block}").split("\n$ ").skip(1) {
                let (line, expected) = step.split_once('\n').unwrap();
                check_output(&type_in(project, line), expected);
                commands += 1;
            }
        }
    }
    commands
}

/// What a shell prints for the line, with the program under test first on the `PATH`.
fn type_in(project: &Project, line: &str) -> String {
    let folder = Path::new(env!("CARGO_BIN_EXE_flakesight")).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{line} 2>&1")]).current_dir(&project.root).env("PATH", path);
    // The reader has a fresh pytest, and a plugin such as pytest-randomly would change its output.
    shell.env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1");
    for (name, value) in project.command(&[]).get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    Done::from(&mut shell).stdout
}

#[track_caller]
fn check_output(output: &str, expected: &str) {
    let mut lines = output.lines();
    for wanted in expected.lines().filter(|line| *line != "…") {
        let pattern = regex::escape(wanted).replace('…', ".*");
        let pattern = regex::Regex::new(&format!("^{pattern}$")).unwrap();
        assert!(lines.any(|line| pattern.is_match(line)), "no line is {wanted:?} in:\n{output}");
    }
}
