//! The progress messages of `run`. Each is a whole line that is never redrawn, because the runner
//! writes to the same terminal.

use std::io::{self, IsTerminal};

use crate::cli::output::print_status;
use crate::model::words::count;
use crate::running::RunProgress;

const BAR_WIDTH: u32 = 20;

pub fn show(progress: RunProgress) {
    match progress {
        RunProgress::Note(text) => print_status("flakesight", text),
        RunProgress::Warning(text) => print_status("warning", text),
        RunProgress::Repeat { of: 1, seed: None, new_tests: None, .. } => {}
        RunProgress::Repeat { of: 1, seed: Some(seed), new_tests: None, .. } => {
            print_status("flakesight", &format!("The tests are shuffled with --seed {seed}."));
        }
        RunProgress::Repeat { number, of, failed, seed, new_tests } => {
            let done = ((number - 1) * BAR_WIDTH / of) as usize;
            let bar = format!("{}{} ", "█".repeat(done), "░".repeat(BAR_WIDTH as usize - done));
            let mut line = if io::stderr().is_terminal() { bar } else { String::new() };
            line += &format!("Run {number} of {of}");
            line.extend(
                new_tests.map(|tests| format!(" for {}", count(tests, "new or changed test"))),
            );
            line.extend(seed.map(|seed| format!(", with --seed {seed}")));
            line.extend((failed > 0).then(|| format!(". {} failed so far", count(failed, "run"))));
            print_status("flakesight", &(line + "."));
        }
    }
}
